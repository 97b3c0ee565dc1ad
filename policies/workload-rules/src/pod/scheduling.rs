//! Tolerations, the node selector, topology spread and gates.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;

use super::rule::Rule;
use super::selectors;
use crate::labels::check_labels;
use crate::syntax::{LABEL_VALUE, QUALIFIED_NAME};

pub fn check_node_selector(workload: Workload, rule: &mut Rule) {
    check_labels(rule.id, workload.pod_spec().get("nodeSelector"), rule.reply);
}

pub fn check_tolerations(workload: Workload, rule: &mut Rule) {
    for toleration in workload.pod_spec().get("tolerations").items() {
        let [key, operator, value, effect] =
            ["key", "operator", "value", "effect"].map(|name| toleration.get(name));
        rule.form(key, &QUALIFIED_NAME);
        match operator.text() {
            "Exists" if value.is_empty() => {}
            "Exists" => rule.forbid(value, "the operator Exists takes none"),
            _ if key.is_empty() => {
                rule.deny(operator, "set a key, or use Exists to tolerate every taint")
            }
            "" | "Equal" => rule.form(value, &LABEL_VALUE),
            // Later versions compare numbers.
            "Lt" | "Gt" if value.text().parse::<i64>().is_ok() => {}
            _ => rule.required_choice(operator, &["Equal", "Exists"]),
        }
        rule.choice(effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        if effect.text() != "NoExecute" {
            rule.forbid(
                toleration.get("tolerationSeconds"),
                "it needs effect: NoExecute",
            );
        }
    }
}

pub fn check_spread(workload: Workload, rule: &mut Rule) {
    let mut taken = BTreeSet::new();
    for constraint in workload.pod_spec().get("topologySpreadConstraints").items() {
        let [key, action, domains] =
            ["topologyKey", "whenUnsatisfiable", "minDomains"].map(|name| constraint.get(name));
        rule.required_range(constraint.get("maxSkew"), 1..=i64::MAX);
        rule.require(key);
        rule.required_choice(action, &["DoNotSchedule", "ScheduleAnyway"]);
        if !taken.insert((key.text(), action.text())) {
            rule.deny(
                key,
                "another constraint has this topologyKey and whenUnsatisfiable: merge them",
            );
        }
        match action.text() {
            "ScheduleAnyway" => rule.forbid(domains, "it needs whenUnsatisfiable: DoNotSchedule"),
            _ => rule.range(domains, 1..=i64::MAX),
        }
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            rule.choice_if_present(constraint.get(policy), &["Honor", "Ignore"]);
        }
        selectors::check_term(workload, constraint, rule);
    }
}

pub fn check_gates(workload: Workload, rule: &mut Rule) {
    let spec = workload.pod_spec();
    for gate in spec.get("readinessGates").items() {
        rule.required_form(gate.get("conditionType"), &QUALIFIED_NAME);
    }
    let gates = spec.get("schedulingGates");
    rule.unique(gates, "name");
    for gate in gates.items() {
        rule.required_form(gate.get("name"), &QUALIFIED_NAME);
    }
    if workload.is_pod() && !gates.is_empty() && !spec.get("nodeName").is_empty() {
        rule.forbid(
            spec.get("nodeName"),
            "a Pod with schedulingGates cannot have a node yet",
        );
    }
}
