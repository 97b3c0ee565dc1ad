//! The cluster's Policy objects, and the watch that also serves for its WorkloadKinds.

use std::sync::Arc;

use serde_json::{Map, Value};
use usher_cluster::{Cluster, Resource, Store};
use usher_contract::Unknown;
use usher_loader::PolicyDocument;
use usher_pipeline::{ModuleRef, PolicySpec, Signature};

use crate::reload::wanted::{Failure, Id, Layer};
use crate::text;

pub(crate) const ROOT_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];

pub(crate) struct Objects {
    pub store: Store,
    /// None until they have been listed, or the list has been refused.
    pub known: Option<Vec<Arc<Value>>>,
    /// RBAC refuses the list, so `known` may be out of date, or empty.
    pub is_refused: bool,
}

impl Objects {
    pub fn watch(cluster: &Arc<Cluster>, resource: Resource) -> Self {
        Self::in_store(Store::all(cluster, resource))
    }

    pub fn in_store(store: Store) -> Self {
        Self {
            store,
            known: None,
            is_refused: false,
        }
    }

    /// Catches up with the watch, and says whether there was anything new.
    pub fn refresh(&mut self) -> bool {
        if !self.store.has_changed() {
            return false;
        }
        let (listed, was_refused) = (self.store.objects(), self.is_refused);
        self.is_refused = listed == Err(Unknown::Forbidden);
        let objects = match listed {
            Ok(objects) => objects,
            // Without the CRD there are none.
            Err(Unknown::Unavailable) => Vec::new(),
            Err(Unknown::NotSynced) => return false,
            // Losing the right to read them must not switch them off.
            Err(_) => self.known.clone().unwrap_or_default(),
        };
        let before = self.known.replace(objects);
        before != self.known || was_refused != self.is_refused
    }
}

pub(crate) fn id(object: &Value) -> Id {
    let text = |key| object["metadata"][key].as_str().unwrap_or_default();
    Id {
        name: text("name").to_owned(),
        layer: Layer::Object {
            uid: text("uid").to_owned(),
        },
    }
}

pub(crate) fn generation(object: &Value) -> i64 {
    object["metadata"]["generation"].as_i64().unwrap_or(0)
}

/// A field beside `spec` that belongs nowhere, such as a `match` that is not indented.
pub(crate) fn stray_field(object: &Value) -> Option<String> {
    let mut keys = object.as_object()?.keys();
    let key = keys.find(|key| !ROOT_FIELDS.contains(&key.as_str()))?;
    Some(format!(
        "unknown field `{key}`; indent it under `spec`, or remove it"
    ))
}

/// The object's spec, if it is one that an object may have.
pub fn spec(object: &Value) -> Result<PolicySpec, Failure> {
    if let Some(fault) = stray_field(object) {
        return Err(Failure::invalid(fault));
    }
    let spec = parse(object, &object["spec"]).map_err(Failure::invalid)?;
    // The right to write Policies is not the right to read the server's files.
    if spec
        .signature
        .as_ref()
        .and_then(Signature::key_file)
        .is_some()
    {
        let cause =
            "spec.signature.publicKey: a Policy object may not name a file; give the PEM text";
        return Err(Failure::invalid(cause.to_owned()));
    }
    if let ModuleRef::File(_) = spec.module {
        let cause = "spec.module: a Policy object may not name a file; \
                     use builtin:NAME, oci://HOST/REPOSITORY@DIGEST or configmap://NAME/KEY";
        return Err(Failure::invalid(cause.to_owned()));
    }
    Ok(spec)
}

/// The parts of a malformed spec that say which requests it matches and what its `onError` does
/// to them.
pub fn salvage(object: &Value) -> Option<PolicySpec> {
    let fields = [
        "module", "mode", "onError", "existing", "priority", "match", "settings",
    ]
    .into_iter();
    let kept: Map<_, _> = fields
        .filter_map(|field| Some((field.to_owned(), object["spec"].get(field)?.clone())))
        .collect();
    let mut spec = parse(object, &kept.into()).ok()?;
    // However it is written, a new demand for a signature retires the last good version.
    spec.signature = object["spec"].get("signature").map(|signature| Signature {
        public_key: signature["publicKey"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
    });
    Some(spec)
}

/// An object as a document with this spec. Of the metadata it keeps only the name,
/// since a later Kubernetes may add fields there.
pub(crate) fn document(kind: &str, object: &Value, spec: &Value) -> Value {
    usher_loader::document(kind, text(&object["metadata"]["name"]), spec.clone())
}

fn parse(object: &Value, spec: &Value) -> Result<PolicySpec, String> {
    PolicyDocument::from_value(&document("Policy", object, spec)).map(|document| document.spec)
}
