//! Paths into JSON documents.

use usher_sdk::pointer;

use crate::Value::{self, Array, Object, Set, Str};

builtins! {
    "json.filter" (document @ Object(_), all) => filter(document, &paths(all)?, 0, true),
    "json.remove" (document @ Object(_), all) => filter(document, &paths(all)?, 0, false),
    "json.patch" (document, Array(operations)) => operations.iter().try_fold(document.clone(), patch)?,
}

/// A path is a list of keys, or a JSON Pointer whose first slash may be left out.
fn path(written: &Value) -> Option<Vec<Value>> {
    match written {
        Str(text) if text.is_empty() => Some(Vec::new()),
        Str(text) => Some(
            pointer::segments(&format!("/{}", text.trim_start_matches('/')))
                .map(|it| Value::from(&*it))
                .collect(),
        ),
        Array(keys) => Some(keys.to_vec()),
        _ => None,
    }
}

fn paths(all: &Value) -> Option<Vec<Vec<Value>>> {
    all.items()?
        .iter()
        .map(path)
        .filter(|it| it.as_ref().is_none_or(|it| !it.is_empty()))
        .collect()
}

/// With only what is at these paths, or with all but that.
/// As in OPA, a number names no item of an array here; only its text does.
fn filter(value: &Value, paths: &[Vec<Value>], depth: usize, keeps: bool) -> Value {
    let members = value.entries().filter_map(|(key, member)| {
        let name = if let Array(_) = value {
            key.to_string().into()
        } else {
            key.clone()
        };
        let below = Vec::from_iter(paths.iter().filter(|it| it[depth] == name).cloned());
        match () {
            () if below.is_empty() => (!keeps).then(|| member.clone()),
            () if below.iter().any(|it| it.len() == depth + 1) => keeps.then(|| member.clone()),
            () => Some(filter(member, &below, depth + 1, keeps)),
        }
        .map(|it| (key, it))
    });
    refill(value, members).unwrap_or_else(|| value.clone())
}

/// A collection of the same type, with these members. None for a scalar.
fn refill(model: &Value, members: impl Iterator<Item = (Value, Value)>) -> Option<Value> {
    match model {
        Object(_) => Some(Value::object(members)),
        Array(_) => Some(Value::array(members.map(|it| it.1))),
        Set(_) => Some(Value::set(members.map(|it| it.1))),
        _ => None,
    }
}

/// One operation of a JSON Patch. Here a path can also lead into a set, or to a key that is no string.
fn patch(document: Value, operation: &Value) -> Option<Value> {
    let field = |name: &str| operation.get(&name.into());
    let at =
        |path: &[Value]| (path.iter()).try_fold(&document, |it, key| it.get(&key_in(it, key)?));
    let (to, from) = (path(field("path")?)?, || path(field("from")?));
    match field("op")?.as_str()? {
        "add" => edit(&document, &to, Some(field("value")?)),
        "remove" => edit(&document, &to, None),
        "replace" => edit(&edit(&document, &to, None)?, &to, Some(field("value")?)),
        "copy" => edit(&document, &to, Some(at(&from()?)?)),
        "move" => edit(&edit(&document, &from()?, None)?, &to, at(&from()?)),
        "test" => (at(&to)? == field("value")?).then(|| document.clone()),
        _ => None,
    }
}

/// In an array, a text stands for an index, and `-` for the end.
fn key_in(collection: &Value, key: &Value) -> Option<Value> {
    match (collection, key.as_str()) {
        (Array(items), Some("-")) => Some(items.len().into()),
        (Array(_), Some(text)) if text.len() > 1 && text.starts_with('0') => None,
        (Array(_), Some(text)) => Some(text.parse::<usize>().ok()?.into()),
        _ => Some(key.clone()),
    }
}

/// Adds `new` at a path. With None, it removes what is there.
fn edit(value: &Value, path: &[Value], new: Option<&Value>) -> Option<Value> {
    let [key, rest @ ..] = path else {
        return Some(new.cloned().unwrap_or_default());
    };
    let key = key_in(value, key)?;
    let mut members = Vec::from_iter(value.entries().map(|(key, it)| (key, it.clone())));
    let at = members.iter().position(|it| it.0 == key);
    match (value, new) {
        _ if !rest.is_empty() => members[at?].1 = edit(&members[at?].1, rest, new)?,
        (_, None) => drop(members.remove(at?)),
        (Array(_), Some(new)) if key != members.len().into() => {
            members.insert(at?, (key, new.clone()))
        }
        (Set(_), Some(new)) if key != *new => return None,
        (_, Some(new)) => members.push((key, new.clone())),
    }
    refill(value, members.into_iter())
}
