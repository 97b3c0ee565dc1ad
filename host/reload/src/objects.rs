//! The cluster's Policy objects.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use usher_cluster::{Cluster, Feed};
use usher_contract::Unknown;
use usher_loader::{API_VERSION, CONFIG_MAP_SCHEME, OCI_SCHEME, PolicyDocument};
use usher_pipeline::{PolicySpec, Signature};

use crate::crd::PLURAL;
use crate::wanted::{Failure, Id, Layer};

pub(crate) struct Objects {
    pub feed: Feed,
    /// None until the first list, or its refusal.
    pub known: Option<Vec<Arc<Value>>>,
}

impl Objects {
    pub fn watch(cluster: &Arc<Cluster>) -> Self {
        let feed = Feed::all(cluster, API_VERSION, "Policy", PLURAL);
        Self { feed, known: None }
    }

    /// Catches up with the watch, and says whether there was anything new.
    pub fn refresh(&mut self) -> bool {
        if !self.feed.has_changed() {
            return false;
        }
        let objects = match self.feed.objects() {
            Ok(objects) => objects,
            // Without the CRD there are none.
            Err(Unknown::Unavailable) => Vec::new(),
            Err(Unknown::NotSynced) => return false,
            // Losing the right to read them must not switch them off.
            Err(_) => self.known.clone().unwrap_or_default(),
        };
        let before = self.known.replace(objects);
        before != self.known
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

/// The object's spec, if it is one that an object may have.
pub(crate) fn spec(object: &Value) -> Result<PolicySpec, Failure> {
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
    if ["builtin:", OCI_SCHEME, CONFIG_MAP_SCHEME]
        .iter()
        .any(|scheme| spec.module.starts_with(scheme))
    {
        return Ok(spec);
    }
    Err(Failure::invalid(format!(
        "spec.module: a Policy object may not name a file; use builtin:NAME, {OCI_SCHEME}HOST/REPOSITORY@DIGEST or {CONFIG_MAP_SCHEME}NAME/KEY"
    )))
}

/// As much of a malformed spec as lets its `onError` decide.
pub(crate) fn salvage(object: &Value) -> Option<PolicySpec> {
    let fields = ["module", "mode", "onError", "existing", "priority", "match"].into_iter();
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

/// Leaves out the metadata, to which a later Kubernetes may add fields.
fn parse(object: &Value, spec: &Value) -> Result<PolicySpec, String> {
    let metadata = json!({"name": object["metadata"]["name"]});
    let document =
        json!({"apiVersion": API_VERSION, "kind": "Policy", "metadata": metadata, "spec": spec});
    PolicyDocument::from_value(&document).map(|document| document.spec)
}
