//! An entry of `allow` or `deny`.

use usher_sdk::image::Image;

use crate::syntax;

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_NAMES: [&str; 4] = [
    DOCKER_HUB,
    "index.docker.io",
    "registry-1.docker.io",
    "registry.hub.docker.com",
];

/// A registry, or a path in one.
pub struct Prefix {
    registry: String,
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
        registry.eq_ignore_ascii_case(usual_name(&self.registry))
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

fn usual_name(registry: &str) -> &str {
    let host = registry
        .strip_suffix(":443")
        .unwrap_or(registry)
        .trim_end_matches('.');
    match DOCKER_HUB_NAMES
        .iter()
        .any(|name| name.eq_ignore_ascii_case(host))
    {
        true => DOCKER_HUB,
        false => host,
    }
}
