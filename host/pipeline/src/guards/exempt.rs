//! Requests that policies must leave alone.

use serde_json::Value;
use usher_contract::{Operation, WorkloadKind};

use crate::{Request, Skip};

/// The owner reference of the object's controller.
pub fn controller_of(object: &Value) -> Option<&Value> {
    let mut owners = object["metadata"]["ownerReferences"].as_array()?.iter();
    owners.find(|owner| owner["controller"] == true)
}

/// Why the object must not be mutated. A controller that finds its object
/// changed makes another, without end, and a kubelet cannot follow a change to
/// a mirror Pod. Anyone can write either mark, so neither affects validation.
pub fn from_mutation(request: &Request) -> Option<Skip> {
    let object = request.object.as_ref()?;
    if !request.is_core("Pod") {
        return controller_of(object).map(|_| Skip::Owned);
    }
    let user = &request.user_info;
    let from_node = user.username.starts_with("system:node:")
        && user.groups.iter().any(|group| group == "system:nodes");
    let annotations = &object["metadata"]["annotations"];
    (from_node && annotations.get("kubernetes.io/config.mirror").is_some())
        .then_some(Skip::MirrorPod)
}

/// Whether the update takes a finalizer off a terminating object, and is not
/// also a way to slip new content past the policies.
pub fn removes_finalizer(request: &Request, object: Option<&Value>) -> bool {
    let (Operation::Update, Some(new), Some(old)) =
        (request.operation, object, &request.old_object)
    else {
        return false;
    };
    if old["metadata"]["deletionTimestamp"].is_null() {
        return false;
    }
    // A Namespace keeps further finalizers in its spec.
    let in_spec = request.is_core("Namespace");
    let shrank = |section: &str| {
        let remaining = new[section]["finalizers"].as_array();
        let mut before = old[section]["finalizers"].as_array().into_iter().flatten();
        before.any(|name| remaining.is_none_or(|names| !names.contains(name)))
    };
    let mut keys = [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|map| map.keys());
    let free = |key: &str| matches!(key, "metadata" | "status") || (in_spec && key == "spec");
    let is_harmless = match request.workload_kind().map(WorkloadKind::template_path) {
        Some("") | None => keys.all(|key| free(key) || old[key] == new[key]),
        Some(template) => old.pointer(template) == new.pointer(template),
    };
    is_harmless && (shrank("metadata") || (in_spec && shrank("spec")))
}
