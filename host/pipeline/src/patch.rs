//! JSON Patch (RFC 6902), worked out from the objects before and after.

use serde::Serialize;
use serde_json::Value;
use usher_contract::{Edit, pointer};

/// One step of a patch.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Operation {
    Add { path: String, value: Value },
    Replace { path: String, value: Value },
    Remove { path: String },
}

impl Operation {
    pub fn path(&self) -> &str {
        let (Self::Add { path, .. } | Self::Replace { path, .. } | Self::Remove { path }) = self;
        path
    }
}

/// A patch that touches only what differs. It never relies on an absent or
/// null parent, and never restates a value that stays.
pub fn diff(before: &Value, after: &Value) -> Vec<Operation> {
    let mut patch = Vec::new();
    diff_at(&mut String::new(), before, after, &mut patch);
    patch
}

fn diff_at(path: &mut String, before: &Value, after: &Value, patch: &mut Vec<Operation>) {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            let mut in_step = old.iter().peekable();
            let mut kept = 0;
            for (key, value) in new {
                // Keys usually keep their order, which saves hashing them.
                let next = in_step.next_if(|(old_key, _)| *old_key == key);
                let previous = next.map(|(_, value)| value).or_else(|| old.get(key));
                kept += usize::from(previous.is_some());
                match previous {
                    Some(previous) if !previous.is_null() || value.is_null() => {
                        diff_below(path, key, previous, value, patch);
                    }
                    _ => patch.push(add(pointer::join(path, key), value)),
                }
            }
            if kept < old.len() {
                let removed = old.keys().filter(|key| !new.contains_key(*key));
                patch.extend(removed.map(|key| remove(pointer::join(path, key))));
            }
        }
        (Value::Array(old), Value::Array(new)) => diff_arrays(path, old, new, patch),
        _ if before == after => {}
        _ => patch.push(Operation::Replace {
            path: path.clone(),
            value: after.clone(),
        }),
    }
}

fn diff_below(path: &mut String, key: &str, old: &Value, new: &Value, patch: &mut Vec<Operation>) {
    if old.is_object() || old.is_array() || old != new {
        let length = path.len();
        pointer::push(path, key);
        diff_at(path, old, new, patch);
        path.truncate(length);
    }
}

fn diff_arrays(path: &mut String, old: &[Value], new: &[Value], patch: &mut Vec<Operation>) {
    // Leaving out a common tail makes an insertion or removal one operation.
    let tail = match old.len() == new.len() || new.starts_with(old) {
        true => 0,
        false => (old.iter().rev().zip(new.iter().rev()))
            .take_while(|(a, b)| a == b)
            .count(),
    };
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    for (index, value) in new.iter().enumerate() {
        match old.get(index) {
            Some(previous) => diff_below(path, &index.to_string(), previous, value, patch),
            None => patch.push(add(format!("{path}/{index}"), value)),
        }
    }
    patch.extend(
        (new.len()..old.len())
            .rev()
            .map(|index| remove(format!("{path}/{index}"))),
    );
}

fn add(path: String, value: &Value) -> Operation {
    Operation::Add {
        path,
        value: value.clone(),
    }
}

fn remove(path: String) -> Operation {
    Operation::Remove { path }
}

/// Carries the policies' changes over to a manifest as it was written.
///
/// The policies saw the manifest after `defaults`, and turned that into
/// `mutated` by `patch`. The result has their changes and, unless a change
/// would otherwise alter one, none of the defaults.
pub fn transfer(
    written: &Value,
    patch: &[Operation],
    mutated: &Value,
    defaults: impl Fn(&mut Value),
) -> Value {
    let defaulted = |object: &Value| {
        let mut object = object.clone();
        defaults(&mut object);
        object
    };
    let mut result = written.clone();
    for operation in patch {
        replay(&mut result, operation, mutated);
    }
    // A default can depend on a changed field, as a ReplicationController's
    // selector does on its template's labels. Such a default must be written out.
    let wanted = defaulted(mutated);
    for operation in diff(&defaulted(&result), &wanted) {
        let path = operation.path();
        if !pointer::is_within(path, "/metadata/managedFields") {
            copy_first_gap(&mut result, path, &wanted);
        }
    }
    result
}

fn replay(object: &mut Value, operation: &Operation, mutated: &Value) {
    let (parent, last) = operation.path().rsplit_once('/').unwrap_or_default();
    let edit = match (
        operation.clone(),
        object.pointer_mut(parent),
        pointer::index(last),
    ) {
        (Operation::Add { value, .. }, Some(Value::Array(items)), Some(index)) => {
            return items.insert(index.min(items.len()), value);
        }
        (Operation::Add { path, value } | Operation::Replace { path, value }, ..) => {
            Edit::Set(path, value)
        }
        (Operation::Remove { path }, ..) => Edit::Remove(path),
    };
    if edit.apply(object).is_err() {
        // The change is inside a list that only the defaults made.
        copy_first_gap(object, operation.path(), mutated);
    }
}

/// Copies the outermost part of a path that the object has nothing at.
fn copy_first_gap(object: &mut Value, path: &str, source: &Value) {
    let ends = path.match_indices('/').map(|(at, _)| at).skip(1);
    let is_gap = |prefix: &&str| match object.pointer(prefix) {
        None | Some(Value::Null) => true,
        Some(Value::Object(map)) => map.is_empty(),
        Some(_) => false,
    };
    let gap = ends.map(|end| &path[..end]).find(is_gap).unwrap_or(path);
    if let Some(value) = source.pointer(gap) {
        // This fails only under a parent of the wrong type, which the API server refuses.
        Edit::Set(gap.to_owned(), value.clone()).apply(object).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn patch(before: Value, after: Value) -> Value {
        json!(diff(&before, &after))
    }

    #[test]
    fn null_is_added_over_and_keys_are_escaped() {
        assert_eq!(
            patch(
                json!({"a": null, "b": {"x": 1}}),
                json!({"a": {"c": 1}, "b": {"k/~": 2}})
            ),
            json!([
                {"op": "add", "path": "/a", "value": {"c": 1}},
                {"op": "add", "path": "/b/k~1~0", "value": 2},
                {"op": "remove", "path": "/b/x"},
            ])
        );
    }

    #[test]
    fn one_item_more_or_less_is_one_operation() {
        let removal = json!([{"op": "remove", "path": "/0"}]);
        assert_eq!(patch(json!([1, 2, 3]), json!([2, 3])), removal);
        let insertion = json!([{"op": "add", "path": "/1", "value": 2}]);
        assert_eq!(patch(json!([1, 3]), json!([1, 2, 3])), insertion);
    }

    #[test]
    fn a_default_is_written_out_only_when_a_change_would_alter_it() {
        let defaults = |object: &mut Value| {
            object["replicas"] = json!(1);
            if object["selector"].is_null() {
                object["selector"] = object["labels"].clone();
            }
        };
        let written = json!({"labels": {"a": "1"}});
        let mut seen = written.clone();
        defaults(&mut seen);
        let mut mutated = seen.clone();
        mutated["labels"]["b"] = json!("2");
        assert_eq!(
            transfer(&written, &diff(&seen, &mutated), &mutated, defaults),
            json!({"labels": {"a": "1", "b": "2"}, "selector": {"a": "1"}})
        );
    }
}
