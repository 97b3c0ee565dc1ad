//! What an update of a Pod may not change, which is nearly all of its spec.

use std::collections::BTreeMap;

use usher_sdk::prelude::*;

use super::affinity::REQUIRED;
use super::annotations::MIRROR;
use super::profiles::CONTAINER_APP_ARMOR;
use super::resources::amount;
use super::rule::Rule;
use crate::syntax::quoted;

const FIXED: &str = "this cannot change in an existing Pod: restore it, or create the Pod anew";

const QUANTITIES: &[&str] = &["limits", "requests", "overhead", "sizeLimit", "divisor"];

/// In these fields `false` or `0` is not the same as leaving them out.
const ZERO_COUNTS: &[&str] = &[
    "allowPrivilegeEscalation",
    "automountServiceAccountToken",
    "fsGroup",
    "hostUsers",
    "optional",
    "privileged",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "shareProcessNamespace",
];

/// The API server gives every Pod these tolerations, on an update too.
const ALWAYS_TOLERATED: [&str; 2] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];

pub fn check(pod: Workload, old_pod: Workload, rule: &mut Rule) {
    let is_gated = !old_pod.pod_spec().get("schedulingGates").is_empty();
    for (key, new, old) in members(pod.pod_spec(), old_pod.pod_spec()) {
        match key {
            "containers" | "initContainers" => check_containers(new, old, rule),
            "activeDeadlineSeconds" => check_deadline(new, old, rule),
            "tolerations" => check_tolerations(new, old, rule),
            "schedulingGates" => check_gates(new, old, rule),
            "nodeSelector" if is_gated => check_node_selector(new, old, rule),
            "affinity" if is_gated => check_gated_affinity(new, old, rule),
            "terminationGracePeriodSeconds"
                if old.as_i64() < Some(0) && new.as_i64() == Some(1) => {}
            // The API server restores these when they are left out.
            "priority" | "preemptionPolicy" if !new.exists() => {}
            _ => check_fixed(key, new, old, rule),
        }
    }
    let [new, old] = [pod, old_pod].map(|pod| pod.metadata().get("annotations"));
    for (key, new, old) in members(new, old) {
        if (key == MIRROR || key.starts_with(CONTAINER_APP_ARMOR)) && new.text() != old.text() {
            rule.deny(new, FIXED);
        }
    }
}

/// Each key of either object, with its new and its old value.
pub fn members<'a>(new: Node<'a>, old: Node<'a>) -> Vec<(&'a str, Node<'a>, Node<'a>)> {
    let mut before: BTreeMap<_, _> = old.entries().collect();
    let mut members = Vec::new();
    for (key, value) in new.entries() {
        members.push((
            key,
            value,
            before.remove(key).unwrap_or_else(|| old.get(key)),
        ));
    }
    members.extend((before.into_iter()).map(|(key, value)| (key, new.get(key), value)));
    members
}

fn check_fixed<'a>(key: &str, new: Node<'a>, old: Node<'a>, rule: &mut Rule) {
    if let Some(place) = difference(key, new, old) {
        rule.deny(place, FIXED);
    }
}

/// The first place where the two would differ once the API server had read them.
pub fn difference<'a>(key: &str, new: Node<'a>, old: Node<'a>) -> Option<Node<'a>> {
    let is_quantity = QUANTITIES.contains(&key);
    if new.is_object() || old.is_object() {
        return (members(new, old).into_iter()).find_map(|(inner, new, old)| {
            difference(if is_quantity { key } else { inner }, new, old)
        });
    }
    if new.is_array() || old.is_array() {
        if new.items().count() != old.items().count() {
            return Some(new);
        }
        return (new.items().zip(old.items())).find_map(|(new, old)| difference("", new, old));
    }
    let is_zero =
        |node: Node| node.is_empty() || node.as_bool() == Some(false) || node.as_i64() == Some(0);
    let is_same = new == old
        || (is_quantity && amount(new) == amount(old))
        || (is_zero(new) && is_zero(old) && !ZERO_COUNTS.contains(&key));
    (!is_same).then_some(new)
}

fn check_same_except<'a>(free: &str, new: Node<'a>, old: Node<'a>, rule: &mut Rule) {
    for (key, new, old) in members(new, old) {
        match key {
            _ if key == free => {}
            "resources" => {
                if let Some(place) = difference(key, new, old) {
                    rule.deny(
                        place,
                        "restore this, or change it through the Pod's resize subresource",
                    );
                }
            }
            _ => check_fixed(key, new, old, rule),
        }
    }
}

fn check_containers<'a>(new: Node<'a>, old: Node<'a>, rule: &mut Rule) {
    if new.items().count() != old.items().count() {
        return rule.deny(
            new,
            "an existing Pod cannot gain or lose containers: create it anew",
        );
    }
    for (new, old) in new.items().zip(old.items()) {
        check_same_except("image", new, old, rule);
    }
}

fn check_deadline(new: Node, old: Node, rule: &mut Rule) {
    if let Some(most) = old.as_i64()
        && new.as_i64().is_none_or(|seconds| seconds > most)
    {
        rule.deny(
            new,
            &format!("use at most {most}: a Pod's deadline can only come closer"),
        );
    }
}

fn check_tolerations(new: Node, old: Node, rule: &mut Rule) {
    fn identity(toleration: Node<'_>) -> [&str; 4] {
        ["key", "operator", "value", "effect"].map(|key| toleration.get(key).text())
    }
    for wanted @ [key, ..] in old.items().map(identity) {
        if !ALWAYS_TOLERATED.contains(&key) && !new.items().any(|kept| identity(kept) == wanted) {
            let key = quoted(key);
            rule.deny(
                new,
                &format!("restore the toleration of {key}: a Pod can only gain tolerations"),
            );
        }
    }
}

fn check_gates(new: Node, old: Node, rule: &mut Rule) {
    for gate in new.items() {
        if !old
            .items()
            .any(|known| known.get("name") == gate.get("name"))
        {
            rule.deny(
                gate,
                "remove this: an existing Pod can only lose scheduling gates",
            );
        }
    }
}

const ONLY_NARROWER: &str = "restore this: a gated Pod's choice of nodes can only be narrowed";

fn check_node_selector<'a>(new: Node<'a>, old: Node<'a>, rule: &mut Rule) {
    for (_, new, old) in members(new, old) {
        if old.exists() && new.text() != old.text() {
            rule.deny(new, ONLY_NARROWER);
        }
    }
}

fn check_gated_affinity<'a>(new: Node<'a>, old: Node<'a>, rule: &mut Rule) {
    check_same_except("nodeAffinity", new, old, rule);
    let [new, old] = [new, old].map(|node| {
        node.get("nodeAffinity")
            .get(REQUIRED)
            .get("nodeSelectorTerms")
    });
    if !old.is_empty() && new.items().count() != old.items().count() {
        return rule.deny(new, ONLY_NARROWER);
    }
    for (new, old) in new.items().zip(old.items()) {
        for (_, new, old) in members(new, old) {
            let mut pairs = new.items().zip(old.items());
            if new.items().count() < old.items().count()
                || pairs.any(|(new, old)| difference("", new, old).is_some())
            {
                rule.deny(new, ONLY_NARROWER);
            }
        }
    }
}
