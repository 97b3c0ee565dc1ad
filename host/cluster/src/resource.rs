//! Where the API server keeps a kind, and the URLs that follow from that.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde_json::Value;
use usher_contract::KindPattern;
use usher_objects::reduce;

use crate::ApiError;
use crate::json::Object;

/// A kind in one version, as the API server serves it.
#[derive(Clone, Debug)]
pub struct Resource {
    api_version: String,
    kind: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
}

impl Resource {
    pub fn namespaced(api_version: &str, kind: &str, plural: &str) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            plural: plural.to_owned(),
            namespaced: true,
        }
    }

    pub fn cluster_scoped(api_version: &str, kind: &str, plural: &str) -> Self {
        Self {
            namespaced: false,
            ..Self::namespaced(api_version, kind, plural)
        }
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub(crate) fn group(&self) -> &str {
        split(&self.api_version).0
    }

    pub(crate) fn pattern(&self) -> KindPattern {
        KindPattern::exact(self.group(), &self.kind)
    }

    /// The path of the collection, in one namespace or in all.
    pub(crate) fn collection(&self, namespace: Option<&str>) -> String {
        let (root, plural) = (root(&self.api_version), &self.plural);
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{root}/namespaces/{}/{plural}", encode(namespace)),
            None => format!("{root}/{plural}"),
        }
    }

    /// The URL that lists or watches, ready for more parameters.
    pub(crate) fn query(&self, scope: &Scope) -> String {
        let collection = self.collection(scope.namespace.as_deref());
        match &scope.name {
            Some(name) => format!(
                "{collection}?fieldSelector=metadata.name%3D{}&",
                encode(name)
            ),
            None => format!("{collection}?"),
        }
    }

    /// Parses an object as lookups may see it. A list's items do not say their kind.
    pub(crate) fn receive(&self, json: &[u8]) -> Result<Object, ApiError> {
        let mut object = Object::parse(json)?;
        object.value["apiVersion"] = self.api_version.as_str().into();
        object.value["kind"] = self.kind.as_str().into();
        object.value = reduce(object.value);
        Ok(object)
    }
}

/// Narrows a list or a watch to one namespace, one name, or both.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Scope {
    pub fn namespace(namespace: Option<&str>) -> Self {
        Self {
            namespace: namespace.map(str::to_owned),
            name: None,
        }
    }
}

/// Names an object within its kind.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct ObjectName {
    /// Empty if it is cluster-scoped.
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub(crate) fn of(object: &Value) -> Self {
        let text = |field| {
            object["metadata"][field]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        };
        Self {
            namespace: text("namespace"),
            name: text("name"),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.namespace, self.name)
    }
}

/// An `apiVersion` as its group and version.
pub(crate) fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub(crate) fn root(api_version: &str) -> String {
    match api_version {
        "v1" => "/api/v1".to_owned(),
        _ => format!("/apis/{api_version}"),
    }
}

/// Percent-encodes one path segment or query value.
pub(crate) fn encode(text: &str) -> PercentEncode<'_> {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ENCODED)
}

/// Names come from policies and manifests, and so from users. One that is not a
/// single path segment names nothing, and must not reach some other endpoint.
pub(crate) fn is_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}
