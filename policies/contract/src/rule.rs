//! The rules that a policy can report.

use serde::{Deserialize, Serialize};

/// Starts a path of a [`Rule`] at the container that its finding is in.
pub const CONTAINER_PREFIX: &str = "container:";

/// Ends a path of which only the presence, or a scalar's value, is read.
pub const PRESENCE: &str = "-";

/// In a [`Rule`]'s path, each item of a list, but only the keys of a map.
pub const EACH: &str = "[]";

/// The rule of a finding that says that a policy could not be evaluated.
pub const ERROR_RULE: &str = "policy-error";

/// The rule of one that says that only the name of the request's Namespace was known.
pub const UNKNOWN_NAMESPACE_RULE: &str = "unknown-namespace";

/// One rule of a policy.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rule {
    /// The `rule` of its findings.
    pub id: String,
    /// The paths that its verdict depends on. An update may keep an old
    /// violation while these are unchanged. With none, it may while everything
    /// that the policy reads at the finding's path is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<String>,
    /// The subresources that it is applied to, if not all of the policy's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresources: Option<Vec<String>>,
    /// Its findings say that another rule could not be evaluated. They are listed
    /// beside a denial, and are otherwise the policy's failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failure: bool,
    /// A JSON Pointer to the setting that defines it, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<String>,
}

impl Rule {
    /// The rule with this id.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            reads: Vec::new(),
            subresources: None,
            failure: false,
            setting: None,
        }
    }

    /// Depends on these paths, wherever its finding points. They must be among
    /// those that the policy reads for it to be sent them.
    pub fn reads<T: AsRef<str>>(mut self, paths: impl IntoIterator<Item = T>) -> Self {
        self.reads.extend(crate::needs::strings(paths));
        self
    }
}

impl From<&str> for Rule {
    fn from(id: &str) -> Self {
        Self::new(id)
    }
}

/// A setting that is accepted, but cannot do what it says.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Caution {
    /// A JSON Pointer into the settings.
    pub setting: String,
    /// What is wrong and how to fix it.
    pub message: String,
}

/// Whether a debug container can have this field. It cannot serve traffic, be
/// probed or be given resources.
pub fn debug_containers_have(field: &str) -> bool {
    !is_for_running_containers(field)
        && !matches!(
            field,
            "ports" | "resources" | "resizePolicy" | "restartPolicy"
        )
}

/// Whether this field is a probe or a hook, which an init container has only as a sidecar.
pub fn is_for_running_containers(field: &str) -> bool {
    matches!(
        field,
        "livenessProbe" | "readinessProbe" | "startupProbe" | "lifecycle"
    )
}

/// The field that a declared path reads in the items of a pod spec's list of
/// containers. It is empty if the path takes them whole.
pub fn container_field<'a>(path: &'a str, list: &str) -> Option<&'a str> {
    let path = path.strip_prefix(crate::TEMPLATE_PREFIX).unwrap_or(path);
    let mut segments = path.strip_prefix("/spec/")?.split('/');
    segments.next().filter(|name| *name == list)?;
    match (segments.next(), segments.next()) {
        (Some(PRESENCE), _) | (_, Some(PRESENCE)) => None,
        (Some(item), _) if crate::pointer::index(item).is_some() => None,
        (_, field) => Some(field.unwrap_or_default()),
    }
}

/// Whether a path reads a value of a Secret, and not only its keys.
pub fn reads_secret_value(path: &str) -> bool {
    match &crate::pointer::segments(path).collect::<Vec<_>>()[..] {
        [map, rest @ ..] if map == "data" || map == "stringData" => match rest {
            [key, ..] if key == EACH || key == PRESENCE => false,
            [_, next] => next != PRESENCE,
            _ => true,
        },
        [] => true,
        _ => false,
    }
}
