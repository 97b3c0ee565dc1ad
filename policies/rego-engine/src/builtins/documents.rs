//! Paths into JSON documents.

use usher_sdk::pointer;

use crate::Value::{self, Array, Object, Str};

builtins! {
    "json.filter" (document @ Object(_), all) => filter(document, &paths(all)?, 0, true),
    "json.remove" (document @ Object(_), all) => filter(document, &paths(all)?, 0, false),
    "json.patch" (document, Array(operations)) => patch(document, operations)?,
}

fn name(key: &Value) -> String {
    key.as_str().map_or_else(|| key.to_string(), str::to_owned)
}

/// A path is a list of keys, or a JSON Pointer whose first slash may be left out.
fn path(written: &Value, name: fn(&Value) -> String) -> Option<Vec<String>> {
    match written {
        Str(text) if text.is_empty() => Some(Vec::new()),
        Str(text) => Some(
            pointer::segments(&format!("/{}", text.trim_start_matches('/')))
                .map(String::from)
                .collect(),
        ),
        Array(keys) => Some(keys.iter().map(name).collect()),
        _ => None,
    }
}

/// As in OPA, a number names no item of an array here; only its text does.
fn paths(all: &Value) -> Option<Vec<Vec<String>>> {
    all.items()?
        .iter()
        .map(|it| {
            path(it, |key| {
                key.as_str()
                    .map_or_else(|| format!("\0{key}"), str::to_owned)
            })
        })
        .filter(|it| it.as_ref().is_none_or(|it| !it.is_empty()))
        .collect()
}

/// With only what is at these paths, or with all but that.
fn filter(value: &Value, paths: &[Vec<String>], depth: usize, keeps: bool) -> Value {
    let members = value.entries().filter_map(|(key, member)| {
        let below = Vec::from_iter(paths.iter().filter(|it| it[depth] == name(&key)).cloned());
        match () {
            () if below.is_empty() => (!keeps).then(|| member.clone()),
            () if below.iter().any(|it| it.len() == depth + 1) => keeps.then(|| member.clone()),
            () => Some(filter(member, &below, depth + 1, keeps)),
        }
        .map(|it| (key, it))
    });
    match value {
        Object(_) => Value::object(members),
        Array(_) => Value::array(members.map(|it| it.1)),
        Value::Set(_) => Value::set(members.map(|it| it.1)),
        scalar => scalar.clone(),
    }
}

fn patch(document: &Value, operations: &[Value]) -> Option<Value> {
    let json =
        |value| serde_json::from_str::<serde_json::Value>(&super::encodings::json(value)).ok();
    let mut document = json(document)?;
    for written in operations {
        let mut operation = json(written)?;
        for key in ["path", "from"] {
            if let Some(written) = written.get(&key.into()) {
                operation[key] = path(written, name)?
                    .iter()
                    .fold(String::new(), |all, key| pointer::join(&all, key))
                    .into();
            }
        }
        json_patch::patch(&mut document, &[serde_json::from_value(operation).ok()?]).ok()?;
    }
    Some(Value::of_json(&document))
}
