//! The annotation that names the policies that changed an object.

use std::collections::BTreeSet;

use serde_json::Value;
use usher_contract::Edit;

use crate::{FieldChange, Request};

pub(crate) const PATH: &str = "/metadata/annotations/usher.dev~1defaulted-by";

/// Adds the policies to those that the object, or the stored one, already
/// names. Only a mutated object comes here, so never one that a controller
/// would put back. Whether anything was written is returned.
pub(super) fn record(request: &Request, changes: &[FieldChange], object: &mut Value) -> bool {
    if !request.sub_resource.is_empty() {
        return false;
    }
    let old = request.old_object.as_ref();
    // Restoring what a re-sent manifest left out changes nothing that is stored.
    let restores = |change: &&FieldChange| {
        old.is_some_and(
            |old| match (object.pointer(&change.path), old.pointer(&change.path)) {
                (Some(value), Some(stored)) => is_part_of(value, stored),
                (value, stored) => value == stored,
            },
        )
    };
    let changed = changes.iter().filter(|change| !restores(change));
    let names: BTreeSet<&str> = [Some(&*object), old]
        .into_iter()
        .filter_map(|object| object?.pointer(PATH)?.as_str())
        .flat_map(|listed| listed.split(','))
        .chain(changed.map(|change| &*change.policy))
        .filter(|name| !name.is_empty())
        .collect();
    let listed = Vec::from_iter(names).join(",");
    !listed.is_empty()
        && Edit::Set(PATH.to_owned(), listed.into())
            .apply(object)
            .is_ok()
}

fn is_part_of(value: &Value, whole: &Value) -> bool {
    match value {
        Value::Object(members) if whole.is_object() => {
            (members.iter()).all(|(key, member)| is_part_of(member, &whole[key]))
        }
        _ => value == whole,
    }
}
