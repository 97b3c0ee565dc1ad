//! Kinds as policies and configuration name them.

use std::fmt;
use std::str::FromStr;

/// `Kind` in any group, `group/Kind` (the core group is `core`), `group/*` or `*`.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct KindPattern {
    /// The API group, empty for the core group. None matches any.
    pub group: Option<String>,
    /// The kind. None matches any.
    pub kind: Option<String>,
}

impl KindPattern {
    /// Exactly this kind in this group.
    pub fn exact(group: &str, kind: &str) -> Self {
        Self {
            group: Some(group.to_owned()),
            kind: Some(kind.to_owned()),
        }
    }

    /// Whether the pattern covers a kind. The core group is the empty string.
    pub fn matches(&self, group: &str, kind: &str) -> bool {
        self.matches_group(group) && self.kind.as_deref().is_none_or(|own| own == kind)
    }

    /// Whether the pattern can cover kinds of this group.
    pub fn matches_group(&self, group: &str) -> bool {
        self.group.as_deref().is_none_or(|own| own == group)
    }
}

/// Text that names no kind, and so would silently match nothing.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct InvalidKind(String);

impl fmt::Display for InvalidKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` is not a kind: write `Kind` or `group/Kind` with no version, such as `Pod` or `apps/Deployment`",
            self.0
        )
    }
}

impl std::error::Error for InvalidKind {}

fn is_version(text: &str) -> bool {
    let rest = text.strip_prefix('v').unwrap_or_default();
    rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains('.')
}

impl FromStr for KindPattern {
    type Err = InvalidKind;

    fn from_str(text: &str) -> Result<Self, InvalidKind> {
        let (group, kind) = match text.split_once('/') {
            Some(("core" | "", kind)) => (Some(""), kind),
            Some(("*", kind)) => (None, kind),
            Some((group, kind)) => (Some(group), kind),
            None => (None, text),
        };
        let named = kind.starts_with(|c: char| c.is_ascii_uppercase())
            && kind.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        if !(named || kind == "*") || group.is_some_and(is_version) {
            return Err(InvalidKind(text.to_owned()));
        }
        Ok(Self {
            group: group.map(str::to_owned),
            kind: named.then(|| kind.to_owned()),
        })
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_deref() {
            Some("") => f.write_str("core/")?,
            Some(group) => write!(f, "{group}/")?,
            None => {}
        }
        f.write_str(self.kind.as_deref().unwrap_or("*"))
    }
}

impl serde::Serialize for KindPattern {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for KindPattern {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_narrows_a_kind() {
        let matches =
            |text: &str, group| text.parse::<KindPattern>().unwrap().matches(group, "Job");
        assert!(matches("Job", "batch.volcano.sh"));
        assert!(matches("batch/Job", "batch"));
        assert!(!matches("batch/Job", "batch.volcano.sh"));
        assert!(matches("core/*", ""));
        assert!(!matches("core/*", "batch"));
        assert!(matches("*", "batch"));
    }

    #[test]
    fn resources_and_versions_are_refused() {
        for text in ["pods", "apps/v1/Deployment", "v1/Pod", ""] {
            let error = text.parse::<KindPattern>().unwrap_err().to_string();
            assert!(error.contains("is not a kind"), "{text}: {error}");
        }
    }
}
