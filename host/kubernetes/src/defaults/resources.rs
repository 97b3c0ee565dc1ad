//! Defaults of a Pod's own `resources`, which follow from its containers'.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Fields;
use crate::schema::quantity::Quantity;

type Totals = BTreeMap<String, Quantity>;

pub(super) fn apply(spec: &mut Value) {
    let has = |spec: &Value, list: &str| {
        spec["resources"][list]
            .as_object()
            .is_some_and(|list| !list.is_empty())
    };
    if has(spec, "limits") || has(spec, "requests") {
        for (name, total) in totals(spec, "limits") {
            if is_huge_pages(&name) && spec["resources"]["requests"][&name].is_null() {
                fill(spec, "limits", &name, total);
            }
        }
    }
    if !has(spec, "limits") {
        return;
    }
    for (name, total) in totals(spec, "requests") {
        if is_compute(&name) {
            fill(spec, "requests", &name, total);
        }
    }
    for (name, limit) in quantities(spec, "limits") {
        if is_compute(&name) || is_huge_pages(&name) {
            fill(spec, "requests", &name, limit);
        }
    }
}

fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory")
}

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn fill(spec: &mut Value, list: &str, name: &str, quantity: Quantity) {
    if let (Some(list), Some(text)) = (spec["resources"].ensure(list), quantity.canonical()) {
        list.fill(name, text);
    }
}

fn quantities(owner: &Value, list: &str) -> Totals {
    let entries = owner["resources"][list].as_object().into_iter().flatten();
    entries
        .filter_map(|(name, value)| Some((name.clone(), Quantity::of(value)?)))
        .collect()
}

/// The most that the containers need at one time. An init container runs beside
/// the sidecars before it, and the sidecars go on beside the main containers.
fn totals(spec: &Value, list: &str) -> Totals {
    let containers = |key: &str| spec[key].as_array().into_iter().flatten();
    let [mut running, mut sidecars, mut starting] = [const { Totals::new() }; 3];
    for container in containers("containers") {
        merge(&mut running, &quantities(container, list), Quantity::plus);
    }
    for container in containers("initContainers") {
        let mut own = quantities(container, list);
        if container["restartPolicy"] == "Always" {
            merge(&mut running, &own, Quantity::plus);
            merge(&mut sidecars, &own, Quantity::plus);
            own = sidecars.clone();
        } else {
            merge(&mut own, &sidecars, Quantity::plus);
        }
        merge(&mut starting, &own, Quantity::larger);
    }
    merge(&mut running, &starting, Quantity::larger);
    running
}

fn merge(into: &mut Totals, more: &Totals, combine: fn(&Quantity, &Quantity) -> Quantity) {
    for (name, quantity) in more {
        let combined = into
            .get(name)
            .map_or_else(|| quantity.clone(), |own| combine(own, quantity));
        into.insert(name.clone(), combined);
    }
}
