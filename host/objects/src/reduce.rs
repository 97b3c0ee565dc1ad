//! What is kept of an object when it arrives.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::registries::registries;

/// The object as a lookup may see it. Its `apiVersion` and `kind` must be set.
pub fn reduce(mut object: Value) -> Value {
    let (group, kind) = group_and_kind(&object).unwrap_or_default();
    match (group, kind) {
        ("", "Secret") => return secret(&object),
        ("", "ConfigMap") => object["keys"] = keys(&object, ["data", "binaryData"]),
        _ => {}
    }
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    object
}

/// An object's API group and kind. With no `apiVersion` the group is the core one.
pub(crate) fn group_and_kind(object: &Value) -> Option<(&str, &str)> {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    Some((group, object["kind"].as_str()?))
}

/// Built from nothing rather than stripped: annotations such as kubectl's
/// last-applied configuration repeat the values.
fn secret(object: &Value) -> Value {
    let identity = ["name", "namespace"].into_iter().filter_map(|field| {
        let text = object["metadata"][field].as_str()?;
        Some((field.to_owned(), text.into()))
    });
    let written_type = object["type"].as_str().filter(|text| !text.is_empty());
    let mut reduced = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": identity.collect::<Map<_, _>>(),
        "type": written_type.unwrap_or("Opaque"),
        "keys": keys(object, ["data", "stringData"]),
    });
    if let Some(registries) = registries(object) {
        let hosts = registries
            .iter()
            .map(|key| usher_contract::image::RegistryKey::parse(key).host());
        reduced["registryHosts"] = BTreeSet::from_iter(hosts).into_iter().collect();
        reduced["registries"] = registries.into_iter().collect();
    }
    reduced
}

fn keys(object: &Value, fields: [&str; 2]) -> Value {
    let maps = fields.iter().filter_map(|field| object[field].as_object());
    let sorted: BTreeSet<&String> = maps.flat_map(Map::keys).collect();
    sorted.into_iter().map(String::as_str).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_keeps_only_its_names() {
        let reduced = reduce(json!({
            "apiVersion": "v1", "kind": "Secret", "typo": "hunter2",
            "metadata": {"name": "db", "namespace": "shop", "annotations": {"copy": "hunter2"}},
            "data": {"b": "aHVudGVyMg=="}, "stringData": {"a": "hunter2", "b": "hunter2"},
        }));
        let expected = json!({
            "apiVersion": "v1", "kind": "Secret", "type": "Opaque", "keys": ["a", "b"],
            "metadata": {"name": "db", "namespace": "shop"},
        });
        assert_eq!(reduced, expected);
    }

    #[test]
    fn a_config_map_gains_keys_and_loses_managed_fields() {
        let reduced = reduce(json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "managedFields": []},
            "data": {"z": "1"}, "binaryData": {"a": "MQ=="},
        }));
        assert_eq!(reduced["keys"], json!(["a", "z"]));
        assert_eq!(reduced["data"], json!({"z": "1"}));
        assert_eq!(reduced["metadata"], json!({"name": "c"}));
    }
}
