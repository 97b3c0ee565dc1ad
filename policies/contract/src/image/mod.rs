//! Image references, and the registry credentials that the kubelet would try
//! for them.

mod prefix;
mod spelling;
mod syntax;

use std::borrow::Cow;

pub use prefix::Prefix;

use spelling::DOCKER_HUB;

const LEGACY_DOCKER_HUB: &str = "index.docker.io";

/// An image reference, with the parts that a short one leaves out.
///
/// ```
/// let image = usher_contract::image::Image::parse("nginx:1.27").unwrap();
/// assert_eq!(image.name(), "docker.io/library/nginx");
/// assert_eq!(image.tag, Some("1.27"));
/// ```
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Image<'a> {
    /// The host, with its port if one is written.
    pub registry: &'a str,
    /// The path in the registry, such as `library/nginx`.
    pub repository: Cow<'a, str>,
    /// The tag, if one is written.
    pub tag: Option<&'a str>,
    /// The digest, such as `sha256:…`, if one is written.
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    /// Splits a reference. There is none if a part is empty or it has white
    /// space; the characters of each part are not otherwise checked.
    pub fn parse(reference: &'a str) -> Option<Self> {
        let (name, digest) = split(reference, '@');
        let (registry, rest) = match name.split_once('/') {
            Some((LEGACY_DOCKER_HUB, rest)) => (DOCKER_HUB, rest),
            Some((first, rest)) if is_host(first) => (first, rest),
            _ => (DOCKER_HUB, name),
        };
        let (path, tag) = split(rest, ':');
        let mut parts = path.split('/').chain(tag).chain(digest);
        if parts.any(str::is_empty) || reference.contains(char::is_whitespace) {
            return None;
        }
        let official = registry == DOCKER_HUB && !path.contains('/');
        Some(Self {
            registry,
            repository: match official {
                true => ["library/", path].concat().into(),
                false => path.into(),
            },
            tag,
            digest,
        })
    }

    /// The registry and repository, without tag or digest.
    pub fn name(&self) -> String {
        [self.registry, "/", &self.repository].concat()
    }

    /// Whether each part has only the characters that a runtime takes.
    pub fn is_valid(&self) -> bool {
        syntax::is_valid(self)
    }

    /// Every [`RegistryKey::host`] that a key for this image can have.
    pub fn key_hosts(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.registry, ANY_HOST]
            .into_iter()
            .chain((self.registry == DOCKER_HUB).then_some(LEGACY_DOCKER_HUB))
    }

    /// Those of the credentials that the kubelet would try for this image.
    /// Each comes with its key in a Docker configuration's `auths`.
    pub fn credentials<'k, T>(&self, keyring: &'k [(RegistryKey<'_>, T)]) -> Vec<&'k T> {
        let select = |wanted: &dyn Fn(&RegistryKey) -> bool| -> Vec<&T> {
            let matches = keyring.iter().filter(|(key, _)| wanted(key));
            matches.map(|(_, credential)| credential).collect()
        };
        let matches = select(&|key| key.matches(self));
        if matches.is_empty() && self.registry == DOCKER_HUB {
            return select(&|key| key.host == LEGACY_DOCKER_HUB && key.path.is_empty());
        }
        matches
    }
}

const ANY_HOST: &str = "*";

/// The key of a registry credential, as the kubelet reads it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct RegistryKey<'a> {
    host: &'a str,
    path: &'a str,
}

impl<'a> RegistryKey<'a> {
    /// Reads a key such as `https://index.docker.io/v1/` or `*.example.com`.
    pub fn parse(key: &'a str) -> Self {
        let key = strip_any(key, ["https://", "http://"]);
        let (host, path) = split(key, '/');
        let path = strip_any(path.unwrap_or_default(), ["v1/", "v2/"]);
        Self { host, path }
    }

    /// Its host, or `*` if that is a pattern. Secrets are indexed by it.
    pub fn host(&self) -> &'a str {
        if self.host.contains('*') {
            ANY_HOST
        } else {
            self.host
        }
    }

    fn matches(&self, image: &Image) -> bool {
        let (patterns, key_port) = split_port(self.host);
        let (labels, port) = split_port(image.registry);
        let (patterns, labels) = (patterns.split('.'), labels.split('.'));
        key_port == port
            && image.repository.starts_with(self.path)
            && patterns.clone().count() == labels.clone().count()
            && (patterns.zip(labels)).all(|(pattern, label)| glob(pattern, label))
    }
}

fn is_host(part: &str) -> bool {
    part == "localhost" || part.contains(|c: char| c == '.' || c == ':' || c.is_ascii_uppercase())
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    (text.split_once(separator)).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

fn split_port(host: &str) -> (&str, &str) {
    let outside_ipv6 = |(_, port): &(&str, &str)| !port.contains(']');
    (host.rsplit_once(':').filter(outside_ipv6)).unwrap_or((host, ""))
}

fn strip_any<'a>(text: &'a str, prefixes: [&str; 2]) -> &'a str {
    (prefixes.iter().find_map(|p| text.strip_prefix(p))).unwrap_or(text)
}

/// Only `*` is special: the kubelet parses a key as a URL first, where `?`
/// starts a query and `[` an IPv6 address.
fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    (text.strip_prefix(head))
        .and_then(|rest| rest.strip_suffix(end))
        .and_then(|rest| {
            (middle.split('*')).try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tried<'k>(keys: &[&'k str], image: &str) -> Vec<&'k str> {
        let keyring: Vec<_> = keys.iter().map(|k| (RegistryKey::parse(k), *k)).collect();
        let found = Image::parse(image).unwrap().credentials(&keyring);
        found.into_iter().copied().collect()
    }

    #[test]
    fn short_references_are_completed() {
        for (reference, name) in [
            ("nginx", "docker.io/library/nginx"),
            ("localhost:5000", "docker.io/library/localhost"),
            ("acme/app:1", "docker.io/acme/app"),
            ("index.docker.io/nginx", "docker.io/library/nginx"),
            ("localhost/app", "localhost/app"),
            ("Registry/app", "Registry/app"),
            ("r:5000/a/b:1@sha256:00", "r:5000/a/b"),
            ("[::1]:5000/app", "[::1]:5000/app"),
        ] {
            assert_eq!(Image::parse(reference).unwrap().name(), name);
        }
        let image = Image::parse("r:5000/app:1@sha256:00").unwrap();
        assert_eq!((image.tag, image.digest), (Some("1"), Some("sha256:00")));
    }

    #[test]
    fn a_reference_with_an_empty_part_is_none() {
        for reference in ["", "app:", "app@", "/app", "r.example/", "a//b", " app"] {
            assert_eq!(Image::parse(reference), None, "{reference:?}");
        }
    }

    #[test]
    fn keys_match_as_in_the_kubelet() {
        for (key, image, expected) in [
            ("https://index.docker.io/v1/", "nginx", true),
            ("https://index.docker.io/v1/", "docker.io/acme/app", true),
            ("https://index.docker.io/v1/", "r.example/app", false),
            ("https://index.docker.io/v1", "nginx", false),
            ("registry-1.docker.io", "nginx", false),
            ("docker.io", "index.docker.io/acme/app", true),
            ("r.example:443", "r.example/app", false),
            ("r.example", "r.example:443/app", false),
            ("http://r.example:5000/v2/", "r.example:5000/app:1", true),
            ("r.example/v2/team", "r.example/team/app", true),
            ("r.example/team", "r.example/teammate/app", true),
            ("r.example/team/", "r.example/teammate/app", false),
            ("r.example/app:1", "r.example/app:1", false),
            ("*.r.example", "eu.r.example/app", true),
            ("*.r.example", "r.example/app", false),
            ("*.r.example", "a.b.r.example/app", false),
            ("e*-*t*.example", "eu-west1.example/app", true),
            ("eu*u.example", "eu.example/app", false),
            ("[::1]:5000", "[::1]:5000/app", true),
            ("", "nginx", false),
        ] {
            assert_eq!(!tried(&[key], image).is_empty(), expected, "{key} {image}");
        }
    }

    #[test]
    fn the_legacy_hub_key_is_a_last_resort() {
        let keys = ["index.docker.io", "docker.io/acme"];
        assert_eq!(tried(&keys, "acme/app"), ["docker.io/acme"]);
        assert_eq!(tried(&keys, "nginx"), ["index.docker.io"]);
    }
}
