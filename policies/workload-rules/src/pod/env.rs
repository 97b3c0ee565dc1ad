//! `env` and `envFrom`.

use usher_sdk::prelude::*;

use super::downward;
use super::forms::{DATA_KEY, ENV_NAME, ENV_SOURCE_NAME};
use super::rule::Rule;
use crate::syntax::DNS_SUBDOMAIN;

const VALUE_SOURCES: &[&str] = &[
    "fieldRef",
    "resourceFieldRef",
    "configMapKeyRef",
    "secretKeyRef",
];
const BULK_SOURCES: &[&str] = &["configMapRef", "secretRef"];

pub fn check(workload: Workload, rule: &mut Rule) {
    for container in workload.all_containers() {
        for variable in container.get("env").items() {
            rule.required_form(variable.get("name"), &ENV_NAME);
            if let Some(source) = variable.get("valueFrom").present() {
                check_value_source(source, rule);
                if !variable.get("value").is_empty() {
                    rule.deny(source, "keep only one of value and valueFrom");
                }
            }
        }
        for source in container.get("envFrom").items() {
            rule.form(source.get("prefix"), &ENV_NAME);
            rule.exactly_one(source, BULK_SOURCES, &["prefix"]);
            for reference in BULK_SOURCES
                .iter()
                .filter_map(|key| source.get(key).present())
            {
                rule.required_form(reference.get("name"), &ENV_SOURCE_NAME);
            }
        }
    }
}

fn check_value_source(source: Node, rule: &mut Rule) {
    rule.exactly_one(source, VALUE_SOURCES, &[]);
    for (kind, reference) in source.entries().filter(|(_, node)| node.exists()) {
        match kind {
            "fieldRef" => downward::check_field(reference, downward::ENV_FIELDS, rule),
            "resourceFieldRef" => downward::check_resource(reference, rule),
            "configMapKeyRef" | "secretKeyRef" => {
                rule.required_form(reference.get("name"), &DNS_SUBDOMAIN);
                rule.required_form(reference.get("key"), &DATA_KEY);
            }
            _ => {}
        }
    }
}
