//! The names of things in a registry.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use url::Url;

use crate::Error;

/// Starts the `module` of a policy that is kept in a registry.
pub const SCHEME: &str = "oci://";

/// `sha256:` and 64 hexadecimal digits, so it is safe in a URL or a file name.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(format!("sha256:{:x}", Sha256::digest(bytes)))
    }

    /// Without `sha256:`.
    pub fn hex(&self) -> &str {
        self.0.trim_start_matches("sha256:")
    }

    pub(crate) fn check(&self, bytes: &[u8]) -> Result<(), Error> {
        let (expected, actual) = (self.clone(), Self::of(bytes));
        if expected != actual {
            return Err(Error::Altered { expected, actual });
        }
        Ok(())
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_digit = |c| matches!(c, b'0'..=b'9' | b'a'..=b'f');
        match text.strip_prefix("sha256:") {
            Some(hex) if hex.len() == 64 && hex.bytes().all(is_digit) => Ok(Self(text)),
            _ => Err("a digest is `sha256:` and 64 lower-case hexadecimal digits"),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `[oci://]HOST/REPOSITORY[:TAG][@DIGEST]`. A digest overrides the tag.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub(crate) host: String,
    pub(crate) repository: String,
    pub(crate) tag: String,
    pub(crate) digest: Option<Digest>,
}

impl Reference {
    /// The last part of the repository's name.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    pub fn digest(&self) -> Option<&Digest> {
        self.digest.as_ref()
    }

    pub(crate) fn pinned(&self, digest: Digest) -> Self {
        let digest = Some(digest);
        Self {
            digest,
            ..self.clone()
        }
    }
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.strip_prefix(SCHEME).unwrap_or(text);
        let (host, rest) = (text.split_once('/'))
            .filter(|(host, _)| is_host(host))
            .ok_or(Error::Reference("it does not start with a registry's host"))?;
        let (rest, digest) = match rest.split_once('@') {
            Some((rest, digest)) => (rest, Some(Digest::try_from(digest.to_owned()))),
            None => (rest, None),
        };
        let (repository, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
        if repository.len() > 255 || !repository.split('/').all(is_path_part) {
            return Err(Error::Reference(
                "a repository's name is lower-case letters and digits, joined by `.`, `_`, `-` or `/`",
            ));
        }
        if !is_tag(tag) {
            return Err(Error::Reference(
                "a tag is up to 128 letters, digits, `.`, `_` and `-`",
            ));
        }
        Ok(Self {
            host: host.to_ascii_lowercase(),
            repository: repository.to_owned(),
            tag: tag.to_owned(),
            digest: digest.transpose().map_err(Error::Reference)?,
        })
    }
}

/// Whether this looks like a host. There is no default registry, so `team/policy` is refused.
fn is_host(host: &str) -> bool {
    (host == "localhost" || host.contains(['.', ':']))
        && !host.starts_with('.')
        && !host.ends_with(':')
        && (host.chars()).all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c))
        && Url::parse(&format!("https://{host}")).is_ok()
}

fn is_path_part(part: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    part.starts_with(alphanumeric)
        && part.ends_with(alphanumeric)
        && part.chars().all(|c| alphanumeric(c) || "._-".contains(c))
}

fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && (tag.chars()).all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.host, self.repository)?;
        match &self.digest {
            Some(digest) => write!(f, "@{digest}"),
            None => write!(f, ":{}", self.tag),
        }
    }
}
