//! The keys by which the items of a list are paired.

use std::collections::HashMap;

use serde_json::Value;

/// The items of a list with their keys, such as `name=web`, if the list has keys.
pub fn keyed<'a>(list: &str, value: &'a Value) -> Option<Vec<(String, &'a Value)>> {
    let items = match value {
        Value::Null => &[],
        _ => value.as_array()?.as_slice(),
    };
    let mut seen = HashMap::<String, usize>::new();
    let with_key = |item| {
        let mut key = key(list, item)?;
        // The server lets some keys repeat, such as an env var's name.
        let count = seen.entry(key.clone()).or_default();
        *count += 1;
        if *count > 1 {
            key = format!("{key}#{count}");
        }
        Some((key, item))
    };
    items.iter().map(with_key).collect()
}

fn key(list: &str, item: &Value) -> Option<String> {
    let by = |field: &str| Some(format!("{field}={}", text(item.get(field)?)));
    let and = |field: &str, default: &str| item.get(field).map_or(default.to_owned(), text);
    match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "resourceClaims"
        | "schedulingGates"
        | "secrets"
        | "webhooks" => Some(format!("name={}", and("name", ""))).filter(|_| item.is_object()),
        "ports" => {
            let number = by("containerPort").or_else(|| by("port"))?;
            Some(format!("{number}/{}", and("protocol", "TCP")))
        }
        "volumeMounts" => by("mountPath"),
        "volumeDevices" => by("devicePath"),
        "hostAliases" => by("ip"),
        "topologySpreadConstraints" => by("topologyKey"),
        "ownerReferences" => by("uid"),
        "tolerations" => Some(format!("key={}:{}", and("key", ""), and("effect", ""))),
        "finalizers" => item.as_str().map(|name| format!("name={name}")),
        _ => None,
    }
}

fn text(value: &Value) -> String {
    (value.as_str()).map_or_else(|| value.to_string(), str::to_owned)
}
