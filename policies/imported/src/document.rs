//! Reads the documents in a policy's settings.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Where the policy's own spec is, in errors.
pub const SPEC: &str = "documents[0].spec";

/// The kind of the first document.
pub fn kind(documents: &[Value]) -> &str {
    (documents.first().and_then(|it| it["kind"].as_str())).unwrap_or_default()
}

/// The items of a list that may be absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub fn name(document: &Value) -> &str {
    document["metadata"]["name"].as_str().unwrap_or_default()
}

/// The spec of one document. As in a cluster, a null is as good as absent.
pub fn spec<T: DeserializeOwned>(documents: &[Value], at: usize) -> Result<T, String> {
    let mut spec = documents[at].get("spec").cloned().unwrap_or_default();
    drop_nulls(&mut spec);
    if spec.is_null() {
        spec = Value::Object(Default::default());
    }
    read(&format!("documents[{at}].spec"), spec)
}

/// Reads the value of a field.
pub fn read<T: DeserializeOwned>(field: &str, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => format!("{field}: {}", error.inner()),
            path => format!("{field}.{path}: {}", error.inner()),
        }
    })
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => members.retain(|_, member| {
            drop_nulls(member);
            !member.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Compiles each item of the list at a field. An item's error starts with one of its own fields.
pub fn each<T, U>(
    field: &str,
    items: &[T],
    mut compile: impl FnMut(&T) -> Result<U, String>,
) -> Result<Vec<U>, String> {
    let one = |(at, item)| compile(item).map_err(|error| format!("{field}[{at}].{error}"));
    items.iter().enumerate().map(one).collect()
}
