//! Affinity to nodes and to other pods.

use usher_sdk::prelude::*;

use super::rule::Rule;
use super::selectors;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const NODE_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

pub fn check(workload: Workload, rule: &mut Rule) {
    let Some(affinity) = workload.pod_spec().get("affinity").present() else {
        return;
    };
    check_nodes(affinity.get("nodeAffinity"), rule);
    for pods in [affinity.get("podAffinity"), affinity.get("podAntiAffinity")] {
        for term in pods.get(REQUIRED).items() {
            check_pod_term(workload, term, rule);
        }
        for preference in pods.get(PREFERRED).items() {
            rule.required_range(preference.get("weight"), 1..=100);
            check_pod_term(workload, preference.get("podAffinityTerm"), rule);
        }
    }
}

/// Only of requirements: a preference may name a value that no label can have.
pub fn check_node_values(workload: Workload, rule: &mut Rule) {
    let terms =
        workload
            .pod_spec()
            .find(["affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"]);
    for term in terms.into_iter().flat_map(Node::items) {
        for expression in term.get("matchExpressions").items() {
            selectors::check_values(expression, rule);
        }
    }
}

fn check_nodes(affinity: Node, rule: &mut Rule) {
    if let Some(required) = affinity.get(REQUIRED).present() {
        let terms = required.get("nodeSelectorTerms");
        rule.require(terms);
        for term in terms.items() {
            check_node_term(term, rule);
        }
    }
    for preference in affinity.get(PREFERRED).items() {
        rule.required_range(preference.get("weight"), 1..=100);
        check_node_term(preference.get("preference"), rule);
    }
}

fn check_node_term(term: Node, rule: &mut Rule) {
    for expression in term.get("matchExpressions").items() {
        selectors::check_expression(expression, NODE_OPERATORS, rule);
    }
    for field in term.get("matchFields").items() {
        rule.required_choice(field.get("key"), &["metadata.name"]);
        rule.required_choice(field.get("operator"), &["In", "NotIn"]);
        let values = field.get("values");
        match values.items().count() {
            1 => rule.required_form(values.item(0), &DNS_SUBDOMAIN),
            _ => rule.deny(
                values,
                "list exactly one node: give each of several its own term",
            ),
        }
    }
}

fn check_pod_term(workload: Workload, term: Node, rule: &mut Rule) {
    rule.required_form(term.get("topologyKey"), &QUALIFIED_NAME);
    selectors::check_term(workload, term, rule);
    selectors::check(term.get("namespaceSelector"), rule);
    for namespace in term.get("namespaces").items() {
        rule.required_form(namespace, &DNS_LABEL);
    }
}
