//! Merges an apply configuration into an object, as a mutating admission policy does.
//!
//! A line of `merging.txt` is a struct and those of its fields that do not merge in the
//! default way, which is member by member for a map and not at all for a list. A field is
//! `atomic`, a `set`, or a list with keys, each with its default: `ports:port,protocol="TCP"`.
//! `*:atomic` says that the struct itself is.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_json::{Map, Value};
use usher_contract::pointer;

use super::table::Type;

/// Why a configuration cannot be applied.
#[derive(Debug)]
pub struct MergeError {
    path: String,
    cause: &'static str,
}

impl fmt::Display for MergeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", pointer::to_field(&self.path), self.cause)
    }
}

impl std::error::Error for MergeError {}

/// The type of one place in an object.
#[derive(Clone, Copy)]
enum Shape<'a> {
    /// With what `merging.txt` says of its field.
    BuiltIn(&'a Type, &'static str),
    /// Its part of a CRD's schema.
    Custom(&'a Value),
    /// It is in a custom resource whose CRD is not at hand.
    Unknown,
}

/// The fields that tell a list's items apart, each with its default. A set has none.
type Keys = Vec<(String, Option<Value>)>;

fn rule_of(name: &str, field: &str) -> &'static str {
    let mut lines = include_str!("merging.txt").lines();
    let line = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let mut rules = line.unwrap_or_default().split(' ');
    (rules.find_map(|rule| rule.strip_prefix(field)?.strip_prefix(':'))).unwrap_or_default()
}

impl Shape<'_> {
    fn member(self, key: &str) -> Self {
        match self {
            Self::BuiltIn(Type::Struct(known), _) => match known.field(key) {
                Some(field) => Self::BuiltIn(&field.shape, rule_of(known.name, key)),
                None => Self::Custom(&Value::Null),
            },
            Self::BuiltIn(Type::Map(value), _) => Self::BuiltIn(value, ""),
            Self::BuiltIn(..) => Self::Custom(&Value::Null),
            Self::Custom(schema) => Self::Custom(
                (schema["properties"].get(key)).unwrap_or(&schema["additionalProperties"]),
            ),
            Self::Unknown => self,
        }
    }

    fn item(self) -> Self {
        match self {
            Self::BuiltIn(Type::List(item), _) => Self::BuiltIn(item, ""),
            Self::Custom(schema) => Self::Custom(&schema["items"]),
            other => other,
        }
    }

    /// Whether the type names this member, as a struct does and a map does not.
    fn declares(self, key: &str) -> bool {
        match self {
            Self::BuiltIn(shape, _) => matches!(shape, Type::Struct(_)),
            Self::Custom(schema) => schema["properties"].get(key).is_some(),
            Self::Unknown => true,
        }
    }

    fn is_atomic_map(self) -> bool {
        match self {
            Self::BuiltIn(Type::Struct(known), "") => rule_of(known.name, "*") == "atomic",
            Self::BuiltIn(_, rule) => rule == "atomic",
            Self::Custom(schema) => schema["x-kubernetes-map-type"] == "atomic",
            Self::Unknown => false,
        }
    }

    /// None for an atomic list.
    fn keys(self) -> Option<Keys> {
        match self {
            Self::BuiltIn(_, "set") => Some(Vec::new()),
            Self::BuiltIn(_, "" | "atomic") | Self::Unknown => None,
            Self::BuiltIn(_, keys) => {
                let key = |text: &str| {
                    let (name, default) = text.split_once('=').unwrap_or((text, ""));
                    (name.to_owned(), default.parse().ok())
                };
                Some(keys.split(',').map(key).collect())
            }
            Self::Custom(schema) => {
                let names = schema["x-kubernetes-list-map-keys"]
                    .as_array()
                    .into_iter()
                    .flatten();
                let key = |name: &str| {
                    (
                        name.to_owned(),
                        schema["items"]["properties"][name].get("default").cloned(),
                    )
                };
                matches!(schema["x-kubernetes-list-type"].as_str()?, "map" | "set")
                    .then(|| names.filter_map(Value::as_str).map(key).collect())
            }
        }
    }
}

/// The object with the configuration merged in. `schema` is the `openAPIV3Schema` of a custom resource.
pub fn apply_configuration(
    object: &Value,
    configuration: &Map<String, Value>,
    schema: Option<&Value>,
) -> Result<Value, MergeError> {
    let (built_in, metadata) = (Type::of(object), Type::metadata());
    let root = match (&built_in, schema) {
        (Some(known), _) => Shape::BuiltIn(known, ""),
        (None, schema) => schema.map_or(Shape::Unknown, Shape::Custom),
    };
    let shape_of = |key: &str| match key {
        "metadata" => Shape::BuiltIn(&metadata, ""),
        _ => root.member(key),
    };
    let mut merged = object.as_object().cloned().unwrap_or_default();
    for (key, value) in &merged {
        check(value, shape_of(key), &pointer::join("", key), false)?;
    }
    for (key, value) in configuration {
        if has_null(value) {
            let cause =
                "an apply configuration may not hold null; remove a field with a JSON Patch";
            return Err(MergeError {
                path: pointer::join("", key),
                cause,
            });
        }
        let is_declared = key == "metadata" || root.declares(key);
        check(value, shape_of(key), &pointer::join("", key), is_declared)?;
        merge_member(&mut merged, key, value, shape_of(key));
    }
    Ok(merged.into())
}

/// Every item of a keyed list must have a key of its own. A configuration, in
/// the fields that its type names, must also leave alone what is atomic.
fn check(value: &Value, shape: Shape, path: &str, is_written: bool) -> Result<(), MergeError> {
    let fault = |cause| {
        Err(MergeError {
            path: path.to_owned(),
            cause,
        })
    };
    let atomic = "an apply configuration may not change an atomic list or map; use a JSON Patch";
    match (value, shape) {
        (Value::Object(_), _) if is_written && shape.is_atomic_map() => fault(atomic),
        (Value::Object(members), _) => {
            let mut nested = members
                .iter()
                .filter(|(_, it)| it.is_object() || it.is_array());
            nested.try_for_each(|(key, member)| {
                let is_written = is_written && shape.declares(key);
                check(
                    member,
                    shape.member(key),
                    &pointer::join(path, key),
                    is_written,
                )
            })
        }
        (Value::Array(_), Shape::Unknown) if is_written => fault(
            "only the CustomResourceDefinition says how this list merges, and it is not at hand",
        ),
        (Value::Array(items), _) => {
            let (keys, mut seen) = (shape.keys(), HashSet::new());
            if is_written && keys.is_none() {
                return fault(atomic);
            }
            for (at, item) in items.iter().enumerate() {
                match keys
                    .as_ref()
                    .map(|keys| identity(item, keys).map(|it| seen.insert(it)))
                {
                    Some(None) => return fault("an item lacks the list's key"),
                    Some(Some(false)) => return fault("two items have the same key"),
                    _ => check(item, shape.item(), &format!("{path}/{at}"), is_written)?,
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn identity(item: &Value, keys: &Keys) -> Option<String> {
    if keys.is_empty() {
        return Some(item.to_string());
    }
    let part = |(name, default): &(String, Option<Value>)| {
        Some(item.get(name).or(default.as_ref())?.to_string() + ",")
    };
    keys.iter().map(part).collect()
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().any(has_null),
        Value::Array(items) => items.iter().any(has_null),
        other => other.is_null(),
    }
}

fn merge_member(members: &mut Map<String, Value>, key: &str, new: &Value, shape: Shape) {
    let merged = merge(members.get(key).unwrap_or(&Value::Null), new, shape);
    members.insert(key.to_owned(), merged);
}

fn merge(old: &Value, new: &Value, shape: Shape) -> Value {
    match (old, new) {
        (_, Value::Object(members)) if !shape.is_atomic_map() => {
            let mut merged = old.as_object().cloned().unwrap_or_default();
            for (key, member) in members {
                merge_member(&mut merged, key, member, shape.member(key));
            }
            merged.into()
        }
        (_, Value::Array(items)) => match shape.keys() {
            Some(keys) => {
                let old = old.as_array().map(Vec::as_slice).unwrap_or_default();
                merge_items(old, items, &keys, shape.item()).into()
            }
            None => new.clone(),
        },
        _ => new.clone(),
    }
}

/// The configuration's items take its order. Before each of them come the other old
/// items, as far as the old place of the next item that both lists have.
fn merge_items(old: &[Value], new: &[Value], keys: &Keys, shape: Shape) -> Vec<Value> {
    let places: HashMap<_, _> = (old.iter().enumerate())
        .map(|(at, it)| (identity(it, keys), at))
        .collect();
    let paired = Vec::from_iter(
        new.iter()
            .map(|it| places.get(&identity(it, keys)).copied()),
    );
    let shared: HashSet<_> = paired.iter().flatten().copied().collect();
    let mut upcoming = paired.iter().flatten().copied().peekable();
    let (mut merged, mut next_old) = (Vec::new(), 0);
    for (item, place) in new.iter().zip(&paired) {
        while next_old < old.len() && upcoming.peek() != Some(&next_old) {
            merged.extend((!shared.contains(&next_old)).then(|| old[next_old].clone()));
            next_old += 1;
        }
        merged.push(merge(
            place.map_or(&Value::Null, |at| &old[at]),
            item,
            shape,
        ));
        upcoming.next_if(|_| place.is_some());
    }
    let rest = (next_old..old.len()).filter(|at| !shared.contains(at));
    merged.extend(rest.map(|at| old[at].clone()));
    merged
}
