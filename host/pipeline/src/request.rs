//! An admission request, with its objects as raw JSON.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_contract::resource::plural;
use usher_contract::{KindPattern, Operation};

use crate::spec::null_as_default;

/// The type of an object.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct GroupVersionKind {
    #[serde(default)]
    pub group: String,
    #[serde(default)]
    pub version: String,
    pub kind: String,
}

impl GroupVersionKind {
    /// `group/version`, or the version alone for the core group.
    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// The type that an object's `apiVersion` and `kind` give.
    pub fn of(object: &Value) -> Self {
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self {
            group: group.to_owned(),
            version: version.to_owned(),
            kind: object["kind"].as_str().unwrap_or_default().to_owned(),
        }
    }
}

/// The endpoint that an object was sent to.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
pub struct GroupVersionResource {
    pub group: String,
    pub version: String,
    pub resource: String,
}

/// Who is asking, as the API server authenticated them.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
pub struct UserInfo {
    pub username: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(deserialize_with = "null_as_default")]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub extra: Value,
}

/// An `admission.k8s.io/v1` AdmissionRequest. It serializes without its objects.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub uid: String,
    pub kind: GroupVersionKind,
    pub resource: GroupVersionResource,
    pub sub_resource: String,
    /// What the client sent, if the API server converted it to another version for this webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_kind: Option<GroupVersionKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_resource: Option<GroupVersionResource>,
    /// The true namespace. The object's own may be blank.
    pub namespace: String,
    pub name: String,
    pub operation: Operation,
    pub user_info: UserInfo,
    pub dry_run: bool,
    pub options: Value,
    /// The object, without `managedFields`.
    #[serde(skip)]
    pub(crate) object: Option<Object>,
    /// The stored object, without `managedFields`.
    #[serde(skip)]
    pub old_object: Option<Value>,
}

/// A request's object.
#[derive(Clone, Debug)]
pub(crate) enum Object {
    Whole(Value),
    /// Only the fields that a pipeline reads, and the AdmissionReview that has the rest.
    Pruned {
        part: Value,
        review: Box<[u8]>,
    },
}

impl Request {
    pub(crate) fn blank() -> Self {
        Self {
            uid: String::new(),
            kind: GroupVersionKind::default(),
            resource: GroupVersionResource::default(),
            sub_resource: String::new(),
            request_kind: None,
            request_resource: None,
            namespace: String::new(),
            name: String::new(),
            operation: Operation::Create,
            user_info: UserInfo::default(),
            dry_run: false,
            options: Value::Null,
            object: None,
            old_object: None,
        }
    }

    /// The request that creating this object would make, or updating it when
    /// there is a stored object. The namespace is empty for a cluster-scoped kind.
    pub fn for_object(uid: String, namespace: &str, object: Value, old: Option<Value>) -> Self {
        let kind = GroupVersionKind::of(&object);
        let name = object["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        // The API server puts a Namespace in itself.
        let is_namespace = kind.group.is_empty() && kind.kind == "Namespace";
        let namespace = if is_namespace { &name } else { namespace }.to_owned();
        let lean = |mut object: Value| {
            if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
                metadata.shift_remove("managedFields");
            }
            object
        };
        Self {
            uid,
            resource: GroupVersionResource {
                group: kind.group.clone(),
                version: kind.version.clone(),
                resource: plural(&kind.kind),
            },
            kind,
            namespace,
            name,
            operation: old
                .as_ref()
                .map_or(Operation::Create, |_| Operation::Update),
            object: Some(Object::Whole(lean(object))),
            old_object: old.map(lean),
            ..Self::blank()
        }
    }

    /// The same request about other objects.
    pub fn with_objects(&self, object: Option<Value>, old_object: Option<Value>) -> Self {
        Self {
            uid: self.uid.clone(),
            kind: self.kind.clone(),
            resource: self.resource.clone(),
            sub_resource: self.sub_resource.clone(),
            request_kind: self.request_kind.clone(),
            request_resource: self.request_resource.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            operation: self.operation,
            user_info: self.user_info.clone(),
            dry_run: self.dry_run,
            options: self.options.clone(),
            object: object.map(Object::Whole),
            old_object,
        }
    }

    /// The same request about another object.
    pub fn with_object(&self, object: Value) -> Self {
        self.with_objects(Some(object), self.old_object.clone())
    }

    /// The whole object. None for a deletion.
    pub fn object(&self) -> Option<Cow<'_, Value>> {
        match self.object.as_ref()? {
            Object::Whole(object) => Some(Cow::Borrowed(object)),
            Object::Pruned { review, .. } => crate::review::whole_object(review).map(Cow::Owned),
        }
    }

    /// The object with at least the fields that the pipeline which read it needs.
    pub(crate) fn needed_part(&self) -> Option<&Value> {
        let (Object::Whole(value) | Object::Pruned { part: value, .. }) = self.object.as_ref()?;
        Some(value)
    }

    /// All of the `current` object, which is the request's own unless a mutator has changed it.
    pub(crate) fn whole<'a>(&'a self, current: &'a Value) -> Cow<'a, Value> {
        let is_pruned = matches!(self.object, Some(Object::Pruned { .. }));
        (is_pruned.then(|| self.object()).flatten()).unwrap_or(Cow::Borrowed(current))
    }

    /// The object's name or, while it has none, its `generateName`.
    pub fn display_name(&self) -> &str {
        let written = |key| self.needed_part()?["metadata"][key].as_str();
        [
            Some(self.name.as_str()),
            written("name"),
            written("generateName"),
        ]
        .into_iter()
        .flatten()
        .find(|name| !name.is_empty())
        .unwrap_or_default()
    }

    pub fn is_core(&self, kind: &str) -> bool {
        self.kind.group.is_empty() && self.kind.kind == kind
    }

    /// The namespace that the object is in, or is. None if it is cluster-scoped.
    pub(crate) fn own_namespace(&self) -> Option<&str> {
        if self.is_core("Namespace") {
            return Some(self.display_name());
        }
        Some(self.namespace.as_str()).filter(|name| !name.is_empty())
    }

    /// A subresource counts as its own kind (`Scale`) and as its parent's.
    pub(crate) fn is_any_of(&self, kinds: &[KindPattern]) -> bool {
        let GroupVersionResource {
            group, resource, ..
        } = &self.resource;
        kinds.iter().any(|pattern| {
            pattern.matches(&self.kind.group, &self.kind.kind)
                || ((!self.sub_resource.is_empty() || pattern.resource().is_some())
                    && pattern.matches_resource(group, resource))
        })
    }
}
