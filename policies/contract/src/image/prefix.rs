//! The start of an image reference, as settings name a registry or a repository.

use super::spelling::{DOCKER_HUB, usual_name};
use super::{Image, syntax};

/// A registry, or a path in one.
pub struct Prefix {
    registry: String,
    usual_name: String,
    /// Empty for the whole registry. With a final slash, only what lies below.
    path: String,
}

impl Prefix {
    /// Reads the entries of a setting. An error starts with its name.
    pub fn parse_all(setting: &str, entries: &[String]) -> Result<Vec<Self>, String> {
        let parse = |entry: &String| {
            Self::parse(entry).ok_or_else(|| {
                format!("{setting}: {entry:?} is not a registry or repository: write one like `registry.example.com/team`, with no scheme, wildcard, tag or digest")
            })
        };
        entries.iter().map(parse).collect()
    }

    /// Reads `registry.example.com`, `ghcr.io/acme/` or `nginx`.
    pub fn parse(entry: &str) -> Option<Self> {
        let (first, rest) = entry.split_once('/').unwrap_or((entry, ""));
        let (registry, path) = match first {
            "index.docker.io" => (DOCKER_HUB, rest.to_owned()),
            _ if first == "localhost" || first.contains(['.', ':']) => (first, rest.to_owned()),
            _ if entry.contains('/') => (DOCKER_HUB, entry.to_owned()),
            _ => (DOCKER_HUB, ["library/", entry].concat()),
        };
        let is_valid = !entry.is_empty()
            && syntax::is_registry(registry)
            && (path.is_empty() || syntax::is_path(path.strip_suffix('/').unwrap_or(&path)));
        is_valid.then(|| Self {
            registry: registry.to_owned(),
            usual_name: usual_name(registry),
            path,
        })
    }

    /// The host, with its port if one is written.
    pub fn registry(&self) -> &str {
        &self.registry
    }

    /// Whether the image is at or below it, in whole path segments.
    pub fn covers(&self, image: &Image) -> bool {
        image.registry.eq_ignore_ascii_case(&self.registry)
            && self
                .below(&image.repository, image.registry == DOCKER_HUB)
                .is_some()
    }

    /// A refusal must hold under every name that reaches the same registry.
    pub fn covers_any_spelling(&self, image: &Image) -> bool {
        self.rest(image).is_some()
    }

    /// Whether the image is in its registry, under any name.
    pub fn has_registry_of(&self, image: &Image) -> bool {
        image.registry == self.registry || usual_name(image.registry) == self.usual_name
    }

    /// The part of the repository below it, if it [covers](Self::covers_any_spelling) the image.
    pub fn rest(&self, image: &Image) -> Option<String> {
        let (is_hub, repository) = (self.usual_name == DOCKER_HUB, &image.repository);
        if !self.has_registry_of(image) {
            return None;
        }
        let official =
            (is_hub && !repository.contains('/')).then(|| ["library/", repository].concat());
        let mut names = official.as_deref().into_iter().chain([&**repository]);
        names
            .find_map(|it| self.below(it, is_hub))
            .map(str::to_owned)
    }

    fn below<'a>(&self, repository: &'a str, is_hub: bool) -> Option<&'a str> {
        let path = self.path.as_str();
        let rest = repository.strip_prefix(path).and_then(|rest| {
            match rest.is_empty() || path.is_empty() || path.ends_with('/') {
                true => Some(rest),
                false => rest.strip_prefix('/'),
            }
        });
        // `docker.io/nginx` is an account, and also the official image of that name.
        rest.or((is_hub && repository.strip_prefix("library/") == Some(path)).then_some(""))
    }
}
