//! An entry of `allow` or `deny`.

use usher_sdk::image::Image;

use crate::spelling::{DOCKER_HUB, usual_name};
use crate::syntax;

/// A registry, or a path in one.
pub struct Prefix {
    registry: String,
    usual_name: String,
    /// Empty for the whole registry. With a final slash, only what lies below.
    path: String,
}

impl Prefix {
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

    pub fn covers(&self, image: &Image) -> bool {
        image.registry.eq_ignore_ascii_case(&self.registry)
            && self.covers_path(&image.repository, image.registry == DOCKER_HUB)
    }

    /// A refusal must hold under every name that reaches the same registry.
    pub fn covers_any_spelling(&self, image: &Image) -> bool {
        let registry = usual_name(image.registry);
        let is_hub = registry == DOCKER_HUB;
        let repository = &image.repository;
        registry == self.usual_name
            && (self.covers_path(repository, is_hub)
                || is_hub
                    && !repository.contains('/')
                    && self.covers_path(&["library/", repository].concat(), true))
    }

    fn covers_path(&self, repository: &str, is_hub: bool) -> bool {
        let path = self.path.as_str();
        let at_boundary = |rest: &str| {
            rest.is_empty() || rest.starts_with('/') || path.is_empty() || path.ends_with('/')
        };
        // `docker.io/nginx` is an account, and also the official image of that name.
        repository.strip_prefix(path).is_some_and(at_boundary)
            || is_hub && repository.strip_prefix("library/") == Some(path)
    }
}
