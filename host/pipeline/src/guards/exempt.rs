//! Requests that policies must leave alone.

use std::collections::HashSet;

use serde_json::Value;
use usher_contract::Operation;

use super::existing::remove_server_metadata;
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
    let object = request.needed_part()?;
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

/// What an update does to a terminating object's finalizers.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum FinalizerRemoval {
    /// It removes some, and changes nothing else.
    Alone,
    /// It changes something else too, which the policies must judge.
    WithChanges,
}

/// None unless the update takes a finalizer off a terminating object.
pub fn finalizer_removal(request: &Request, object: Option<&Value>) -> Option<FinalizerRemoval> {
    let (Operation::Update, Some(new), Some(old)) =
        (request.operation, object, &request.old_object)
    else {
        return None;
    };
    old["metadata"]["deletionTimestamp"].as_str()?;
    let [mut old, mut new] = [old.clone(), new.clone()];
    let (mut removes, mut adds) = (false, false);
    // A Namespace keeps further finalizers in its spec.
    let in_spec = request.is_core("Namespace").then_some("spec");
    for section in ["metadata"].into_iter().chain(in_spec) {
        let [before, after] = [&mut old, &mut new].map(|it| take_finalizers(it, section));
        removes |= !before.is_subset(&after);
        adds |= !after.is_subset(&before);
    }
    remove_server_metadata(&mut old);
    remove_server_metadata(&mut new);
    removes.then_some(match !adds && old == new {
        true => FinalizerRemoval::Alone,
        false => FinalizerRemoval::WithChanges,
    })
}

fn take_finalizers(object: &mut Value, section: &str) -> HashSet<Value> {
    let section = object.get_mut(section).and_then(Value::as_object_mut);
    match section.and_then(|section| section.remove("finalizers")) {
        Some(Value::Array(names)) => names.into_iter().collect(),
        _ => HashSet::new(),
    }
}
