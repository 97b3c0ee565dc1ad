//! The keys by which Kubernetes tells the items of a list apart.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// The merge key of each item, such as `name=web`. There are none if the list
/// has no merge key, or if an item lacks it or repeats another's.
pub fn merge_keys(list: &str, items: &[Value]) -> Option<Vec<String>> {
    let keys: Vec<_> = (items.iter().map(|item| merge_key(list, item))).collect::<Option<_>>()?;
    (keys.iter().collect::<HashSet<_>>().len() == keys.len()).then_some(keys)
}

/// The items of a list, each with a key to pair it by when two lists are shown
/// side by side. Unlike [`merge_keys`], it numbers repeats and names tolerations.
pub fn paired<'a>(list: &str, value: &'a Value) -> Option<Vec<(String, &'a Value)>> {
    let items = match value {
        Value::Null => &[],
        _ => value.as_array()?.as_slice(),
    };
    let mut seen = HashMap::<String, usize>::new();
    let with_key = |item| {
        let mut key = match list {
            "tolerations" => format!("key={}:{}", field(item, "key"), field(item, "effect")),
            _ => merge_key(list, item)?,
        };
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

fn merge_key(list: &str, item: &Value) -> Option<String> {
    let by = |name: &str| (item.get(name)).map(|_| format!("{name}={}", field(item, name)));
    match list {
        "claims"
        | "containers"
        | "env"
        | "ephemeralContainers"
        | "imagePullSecrets"
        | "initContainers"
        | "matchConditions"
        | "resourceClaims"
        | "schedulingGates"
        | "secrets"
        | "volumes"
        | "webhooks" => (item.is_object()).then(|| format!("name={}", field(item, "name"))),
        "ports" => {
            let number = by("containerPort").or_else(|| by("port"))?;
            let protocol = item["protocol"].as_str().unwrap_or("TCP");
            Some(format!("{number}/{protocol}"))
        }
        "volumeMounts" => by("mountPath"),
        "volumeDevices" => by("devicePath"),
        "hostAliases" => by("ip"),
        "topologySpreadConstraints" => by("topologyKey"),
        "ownerReferences" => by("uid"),
        "conditions" => by("type"),
        "finalizers" => item.as_str().map(|name| format!("name={name}")),
        _ => None,
    }
}

fn field(item: &Value, name: &str) -> String {
    match item.get(name) {
        None => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}
