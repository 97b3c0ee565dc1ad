//! Image references, as go-containerregistry reads them. The kubelet's rules are in the SDK.

use usher_cel::Value::{self, Record, Str};
use usher_cel::library::Library;
use usher_cel::{Map, Outcome, overloads};

const TYPE: &str = "kyverno.image";
const DOCKER_HUB: &str = "index.docker.io";

pub const LIBRARY: Library = overloads! {
    fn "image" (Str(text)) => parse(text)?,
    fn "parseImageReference" (Str(text)) => parse(text)?,
    fn "isImage" (Str(text)) => parse(text).is_ok(),
    . "registry" (Record(image)) => part(image, "registry")?,
    . "repository" (Record(image)) => part(image, "repository")?,
    . "tag" (Record(image)) => part(image, "tag")?,
    . "digest" (Record(image)) => part(image, "digest")?,
    . "containsDigest" (Record(image)) => !part(image, "digest")?.is_empty(),
    . "identifier" (Record(image)) => [part(image, "tag")?, part(image, "digest")?].concat(),
};

fn part<'a>(image: &'a usher_cel::Record, name: &str) -> Outcome<&'a str> {
    let text = image.fields.field(name).and_then(Value::as_str);
    Ok(text
        .filter(|_| &*image.type_name == TYPE)
        .ok_or("it is not an image")?)
}

/// With a digest, it has no tag.
fn parse(text: &str) -> Outcome {
    let (name, digest) = text
        .split_once('@')
        .map_or((text, None), |(name, digest)| (name, Some(digest)));
    let (name, tag) = name
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .unwrap_or((name, "latest"));
    let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let (registry, repository) = name
        .split_once('/')
        .filter(|(first, _)| is_host(first))
        .unwrap_or((DOCKER_HUB, name));
    let registry = if registry == "docker.io" {
        DOCKER_HUB
    } else {
        registry
    };
    let is_hex =
        |it: &str| it.len() == 64 && it.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
    let is_valid = digest.is_none_or(|it| it.strip_prefix("sha256:").is_some_and(is_hex))
        && (1..=128).contains(&tag.len())
        && tag
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && (2..=255).contains(&repository.len())
        && repository
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-./".contains(c))
        && registry
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.:[]".contains(c));
    if !is_valid {
        return Err(format!("{text:?} is not an image reference").into());
    }
    let library = if registry == DOCKER_HUB && !repository.contains('/') {
        "library/"
    } else {
        ""
    };
    let fields = [
        ("registry", registry),
        ("repository", &format!("{library}{repository}")),
        ("tag", if digest.is_some() { "" } else { tag }),
        ("digest", digest.unwrap_or_default()),
    ];
    Ok(Value::record(
        TYPE,
        Map::from_iter(fields.map(|(key, text)| (key, text.into()))),
    ))
}
