//! A policy edits only what it declared, and never an object's identity.

use serde_json::Value;
use usher_contract::{Edit, pointer, resolve_path};

use super::secrets;
use crate::{Policy, PolicyError, Request};

const PROTECTED: [&str; 6] = [
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/managedFields",
];

/// The object with all of the edits, or the first one's fault.
pub fn apply(
    request: &Request,
    policy: &Policy,
    object: &Value,
    edits: Vec<Edit>,
) -> Result<Value, PolicyError> {
    let workload = policy.workload_of(&request.kind);
    let template = workload.as_ref().map(|it| it.template_path());
    let (writable, mut edited) = (policy.writable.of(template), object.clone());
    for mut edit in edits {
        let path = resolve_path(edit.path(), template)?.into_owned();
        let overlaps =
            |other: &&str| pointer::is_within(&path, other) || pointer::is_within(other, &path);
        if PROTECTED
            .iter()
            .chain(secrets::hidden_paths(request))
            .any(overlaps)
        {
            return Err(PolicyError::ProtectedWrite(path));
        }
        if !writable.covers(&path) {
            return Err(PolicyError::UndeclaredWrite(path));
        }
        *edit.path_mut() = path;
        edit.apply(&mut edited)?;
    }
    Ok(edited)
}
