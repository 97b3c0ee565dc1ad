//! `resource.Get` and `resource.List`, as lookups.

use usher_cel::library::{Library, no_overload};
use usher_cel::{HostCall, Map, Outcome, Value, overloads};
use usher_sdk::resource::plural;
use usher_sdk::{Lookup, Needs, Object, Request, pointer};

use crate::matching::{group_and_version, kind_of, lookup_pattern};
use crate::reading::{cannot_look_up, look_up_paths};
use crate::selector::label;

pub const LIBRARY: Library = overloads! {
    fn "resource.ToGVR" (Value::Str(api_version), Value::Str(kind)) => {
        Value::record("GVR", Map::from_iter([("apiVersion", Value::Str(api_version.clone())), ("resource", plural(kind).into())]))
    },
};

/// The kind to look up, and how many of the first arguments name it.
fn kind(first: Option<&Value>, second: Option<&Value>) -> Option<(String, usize)> {
    let (api_version, resource, count) = match first? {
        Value::Record(it) => (
            it.fields.field("apiVersion")?,
            it.fields.field("resource")?,
            1,
        ),
        api_version => (api_version, second?, 2),
    };
    let api_version = api_version.as_str()?;
    Some((
        lookup_pattern(
            api_version,
            &kind_of(group_and_version(api_version).0, resource.as_str()?),
        ),
        count,
    ))
}

/// Adds the lookup of one call, of whose result the policy reads these `paths`.
pub fn declare(needs: Needs, call: &HostCall, mut paths: Vec<String>) -> Result<Needs, String> {
    let (kind, count) = kind(call.arguments[0].as_ref(), call.arguments[1].as_ref()).ok_or(
        "its apiVersion and resource must be written out, so that Usher knows what to cache",
    )?;
    if call.function == "resource.List" {
        let in_item = |path: &String| match &Vec::from_iter(pointer::segments(path))[..] {
            [_, _, rest @ ..] => rest
                .iter()
                .fold(String::new(), |path, key| pointer::join(&path, key)),
            _ => String::new(),
        };
        paths.retain(|path| !matches!(path.as_str(), "/-" | "/items/-"));
        paths = paths.iter().map(in_item).collect();
        paths.extend((call.arguments.len() > count + 1).then(|| "/metadata/labels".to_owned()));
    }
    look_up_paths(needs, &kind, paths)
}

pub fn call(request: &Request, function: &str, arguments: &[Value]) -> Outcome {
    let wrong = || no_overload(function, arguments);
    let (kind, count) = kind(arguments.first(), arguments.get(1)).ok_or_else(wrong)?;
    let (lookup, short) = (
        request.lookup(&kind),
        kind.rsplit(['/', ':']).next().unwrap_or_default(),
    );
    let value = |object: &Object| Value::of_node(object.node(), true);
    let (namespace, labels) = match (function, &arguments[count..]) {
        ("resource.Get", [Value::Str(namespace), Value::Str(name)]) => {
            return match lookup.in_namespace(namespace).get_confirmed(name) {
                Lookup::Found(object) => Ok(value(&object)),
                Lookup::Absent => Err(format!("there is no {short} {name}").into()),
                Lookup::Unknown(reason) => {
                    Err(cannot_look_up(&format!("the {short} {name}"), reason).into())
                }
            };
        }
        ("resource.List", [Value::Str(namespace)]) => (namespace, &[][..]),
        ("resource.List", [Value::Str(namespace), Value::Map(labels)]) => {
            (namespace, labels.iter().as_slice())
        }
        _ => return Err(wrong()),
    };
    let lookup = if namespace.is_empty() {
        lookup.everywhere()
    } else {
        lookup.in_namespace(namespace)
    };
    let all = lookup
        .list()
        .map_err(|reason| cannot_look_up(&format!("each {short}"), reason))?;
    let has_labels = |object: &&Object| {
        labels.iter().all(|(key, text)| {
            label(object.node(), key.as_str().unwrap_or_default()) == text.as_str()
        })
    };
    Ok(Map::from_iter([(
        "items",
        Value::from_iter(all.iter().filter(has_labels).map(value)),
    )])
    .into())
}
