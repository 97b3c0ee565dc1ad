//! Goes through an object beside its schema and its stored version.

use std::collections::BTreeMap;

use usher_sdk::pointer;
use usher_sdk::prelude::*;

pub const LIST_TYPE: &str = "x-kubernetes-list-type";

/// One value of an object.
#[derive(Clone)]
pub struct Site<'a> {
    pub schema: &'a Value,
    pub value: &'a Value,
    /// What it replaces, where that can be told.
    pub old: Option<&'a Value>,
    /// Whether it is, or is inside, something that an update leaves as it was.
    pub is_unchanged: bool,
    pub path: String,
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The schema of an object's member.
pub fn member<'a>(schema: &'a Value, key: &str) -> &'a Value {
    schema["properties"]
        .get(key)
        .unwrap_or(&schema["additionalProperties"])
}

/// What tells an item of a set or a keyed list from the others.
pub fn identity(list_schema: &Value, item: &Value) -> Option<String> {
    match list_schema[LIST_TYPE].as_str()? {
        "set" => Some(item.to_string()),
        "map" => {
            let keys = items(&list_schema["x-kubernetes-list-map-keys"])
                .iter()
                .filter_map(Value::as_str);
            Some(Vec::from_iter(keys.map(|key| format!("{key} {}", item[key]))).join(" and "))
        }
        _ => None,
    }
}

impl<'a> Site<'a> {
    /// Visits each member or item that has a schema.
    pub fn each_child(&self, mut visit: impl FnMut(&Site<'a>)) {
        let mut child = |key: &str, schema: &'a Value, value: &'a Value, old: Option<&'a Value>| {
            if schema.is_object() {
                let is_unchanged = self.is_unchanged || old == Some(value);
                visit(&Site {
                    schema,
                    value,
                    old,
                    is_unchanged,
                    path: pointer::join(&self.path, key),
                });
            }
        };
        for (key, value) in self.value.as_object().into_iter().flatten() {
            child(
                key,
                member(self.schema, key),
                value,
                self.old.and_then(|it| it.get(key)),
            );
        }
        let stored = self
            .old
            .filter(|_| self.schema[LIST_TYPE] == "map")
            .map_or(&[][..], items);
        let stored = BTreeMap::from_iter(stored.iter().map(|it| (identity(self.schema, it), it)));
        for (at, value) in items(self.value).iter().enumerate() {
            let old =
                (!stored.is_empty()).then(|| stored.get(&identity(self.schema, value)).copied());
            child(&at.to_string(), &self.schema["items"], value, old.flatten());
        }
    }
}
