//! An update never gains a rollout, or a change to an immutable spec, from a policy.

use serde_json::Value;
use usher_contract::{Edit, Operation, WorkloadKind};

use crate::{Policy, Request};

/// Takes back those of one policy's changes that an UPDATE must not carry.
pub fn restrain(request: &Request, policy: &Policy, before: &Value, after: &mut Value) {
    let (Operation::Update, Some(kind), Some(old)) = (
        request.operation,
        policy
            .workloads()
            .find(&request.kind.group, &request.kind.kind),
        &request.old_object,
    ) else {
        return;
    };
    if matches!(kind.built_in(), Some(WorkloadKind::Pod | WorkloadKind::Job))
        && let Some(after) = after.as_object_mut()
    {
        let spec = after.entry("spec").or_insert(Value::Null);
        let images = new_images(&before["spec"], spec, &old["spec"]);
        keep_restorations(&before["spec"], spec, &old["spec"]);
        for (path, image) in images.into_iter().filter(|_| kind.is_pod()) {
            if let Some(field) = spec.pointer_mut(&path) {
                *field = image;
            }
        }
        if spec.is_null() && before.get("spec").is_none() {
            after.shift_remove("spec");
        }
    }
    // `before` has the earlier policies' changes, so this also holds once they
    // have restored the defaults that a re-sent manifest left out.
    // A CronJob's template has no running Pods, and must suit the Job's own settings.
    let path = match kind.built_in() {
        Some(WorkloadKind::CronJob) => "/spec/jobTemplate",
        _ => kind.template_path(),
    };
    if !path.is_empty()
        && let Some(template) = before.pointer(path)
        && Some(template) == old.pointer(path)
        && let Some(pods) = before.pointer(kind.template_path())
        && Edit::Set(kind.template_path().to_owned(), pods.clone())
            .apply(after)
            .is_err()
    {
        after.clone_from(before);
    }
}

/// What a policy made of the images that the request itself changes or adds. A Pod's images can change.
fn new_images(before: &Value, after: &Value, old: &Value) -> Vec<(String, Value)> {
    let lists = ["initContainers", "containers", "ephemeralContainers"].into_iter();
    let paths = lists.flat_map(|list| {
        (0..before[list].as_array().map_or(0, Vec::len))
            .map(move |at| format!("/{list}/{at}/image"))
    });
    let changed = paths.filter(|path| before.pointer(path) != old.pointer(path));
    changed
        .filter_map(|path| after.pointer(&path).cloned().map(|image| (path, image)))
        .collect()
}

/// Undoes every change from `before` that does not arrive at the `old` value.
/// Null stands for an absent value.
fn keep_restorations(before: &Value, after: &mut Value, old: &Value) {
    if after == before || after == old {
        return;
    }
    match (before, &mut *after) {
        (Value::Object(_) | Value::Null, Value::Object(members)) => {
            for (key, _) in before.as_object().into_iter().flatten() {
                members.entry(key).or_insert(Value::Null);
            }
            members.retain(|key, member| {
                keep_restorations(&before[key], member, &old[key]);
                !member.is_null() || before.get(key).is_some_and(Value::is_null)
            });
            if members.is_empty() && before.is_null() {
                *after = Value::Null;
            }
        }
        (Value::Array(items), Value::Array(edited)) if items.len() == edited.len() => {
            for (index, (item, edited)) in items.iter().zip(edited).enumerate() {
                keep_restorations(item, edited, &old[index]);
            }
        }
        _ => after.clone_from(before),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_changes_back_to_the_old_value_stay() {
        let old = json!({"a": 1, "list": [{"n": "x"}], "map": {"k": 1}, "kept": 1});
        let before = json!({"a": 2, "list": [{}], "kept": 1, "extra": 1});
        let mut after =
            json!({"a": 1, "list": [{"n": "x", "m": 1}], "map": {"k": 1, "j": 1}, "new": {"b": 1}});
        keep_restorations(&before, &mut after, &old);
        assert_eq!(after, old);
    }
}
