//! Kinds as policies and configuration name them.

use std::fmt;
use std::str::FromStr;

use crate::resource::{is_plural_of, plural};

/// Starts the name of a resource that stands in for its kind.
const RESOURCE: &str = "resource:";

/// `Kind` in any group, `group/Kind` (the core group is `core`),
/// `group/version/Kind`, `group/*` or `*`. Where only the resource is known,
/// `resource:widgets` stands in for the kind.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct KindPattern {
    /// The API group, empty for the core group. None matches any.
    pub group: Option<String>,
    /// The kind or, in lower case, its resource. None matches any.
    pub kind: Option<String>,
    /// The version that objects are wanted in. It does not narrow the pattern:
    /// the same object can be written in any version.
    pub version: Option<String>,
}

impl KindPattern {
    /// Every kind.
    pub const ANY: Self = Self {
        group: None,
        kind: None,
        version: None,
    };

    /// Exactly this kind in this group.
    pub fn exact(group: &str, kind: &str) -> Self {
        Self {
            group: Some(group.to_owned()),
            kind: Some(kind.to_owned()),
            version: None,
        }
    }

    /// What both patterns match, in the version that either names.
    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let both = |one: &Option<String>, other: &Option<String>| match (one, other) {
            (Some(one), Some(other)) if one != other => None,
            _ => Some(one.clone().or_else(|| other.clone())),
        };
        Some(Self {
            group: both(&self.group, &other.group)?,
            kind: both(&self.kind, &other.kind)?,
            version: both(&self.version, &other.version)?,
        })
    }

    /// Whether the pattern covers a kind. The core group is the empty string.
    pub fn matches(&self, group: &str, kind: &str) -> bool {
        self.matches_group(group)
            && (self.kind.as_deref().is_none_or(|own| own == kind)
                || self.resource().is_some_and(|own| is_plural_of(own, kind)))
    }

    /// Whether the pattern covers the objects at a resource, such as `deployments`.
    pub fn matches_resource(&self, group: &str, resource: &str) -> bool {
        self.matches_group(group)
            && match (self.resource(), &self.kind) {
                (Some(own), _) => own == resource,
                (None, kind) => kind.as_deref().is_none_or(|kind| plural(kind) == resource),
            }
    }

    /// The resource, if it names that and not the kind.
    pub fn resource(&self) -> Option<&str> {
        let name = self.kind.as_deref()?;
        name.starts_with(|c: char| c.is_ascii_lowercase())
            .then_some(name)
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
            "`{}` is not a kind: write `Kind`, `group/Kind` or `group/version/Kind`, such as `Pod`, `apps/Deployment` or `autoscaling/v2/HorizontalPodAutoscaler`",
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
        let invalid = || InvalidKind(text.to_owned());
        let (group, version, kind) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind] => ("*", None, kind),
            [version, kind] if is_version(version) => ("", Some(version), kind),
            [group, kind] => (group, None, kind),
            [group, version, kind] if is_version(version) && group != "*" => {
                (group, Some(version), kind)
            }
            _ => return Err(invalid()),
        };
        let resource = kind.strip_prefix(RESOURCE);
        let kind = resource.unwrap_or(kind);
        let starts_well =
            |c: char| c.is_ascii_alphabetic() && c.is_ascii_lowercase() == resource.is_some();
        let named = kind.starts_with(starts_well)
            && kind.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        if !named && (kind != "*" || version.is_some()) {
            return Err(invalid());
        }
        Ok(Self {
            group: match group {
                "*" => None,
                "core" => Some(String::new()),
                group => Some(group.to_owned()),
            },
            kind: named.then(|| kind.to_owned()),
            version: version.map(str::to_owned),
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
        if let Some(version) = &self.version {
            write!(f, "{version}/")?;
        }
        if self.resource().is_some() {
            f.write_str(RESOURCE)?;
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
    fn a_version_is_kept_and_narrows_nothing() {
        let pattern: KindPattern = "v1/Pod".parse().unwrap();
        assert_eq!(pattern.to_string(), "core/v1/Pod");
        assert!(pattern.matches("", "Pod"));
    }

    #[test]
    fn a_resource_stands_in_for_its_kind() {
        let pattern: KindPattern = "a.io/v1/resource:ip-pools".parse().unwrap();
        assert_eq!(pattern.to_string(), "a.io/v1/resource:ip-pools");
        assert!(pattern.matches("a.io", "IPPool") && pattern.matches_resource("a.io", "ip-pools"));
        assert!(!pattern.matches("a.io", "Pool") && !pattern.matches("b.io", "IPPool"));
    }

    #[test]
    fn resources_and_stray_versions_are_refused() {
        for text in ["pods", "apps/v1/*", "*/v1/Pod", "apps/one/Deployment", ""] {
            let error = text.parse::<KindPattern>().unwrap_err().to_string();
            assert!(error.contains("is not a kind"), "{text}: {error}");
        }
    }
}
