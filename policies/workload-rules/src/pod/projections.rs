//! Volumes whose files come from Secrets, ConfigMaps, tokens and the pod itself.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;

use super::downward;
use super::forms::PROJECTED_PATH;
use super::rule::Rule;

const PROJECTIONS: &[&str] = &["secret", "configMap", "downwardAPI", "serviceAccountToken"];

/// A Secret's or ConfigMap's files.
pub fn keys(source: Node, rule: &mut Rule) {
    check_mode(source.get("defaultMode"), rule);
    for item in source.get("items").items() {
        rule.require(item.get("key"));
        check_file(item, rule);
    }
}

/// The downward API's files.
pub fn fields(source: Node, rule: &mut Rule) {
    check_mode(source.get("defaultMode"), rule);
    for item in source.get("items").items() {
        check_file(item, rule);
        rule.exactly_one(item, &["fieldRef", "resourceFieldRef"], &["path", "mode"]);
        if let Some(reference) = item.get("fieldRef").present() {
            downward::check_field(reference, downward::FILE_FIELDS, rule);
        } else if let Some(reference) = item.get("resourceFieldRef").present() {
            rule.require(reference.get("containerName"));
            downward::check_resource(reference, rule);
        }
    }
}

pub fn projected(volume: Node, rule: &mut Rule) {
    check_mode(volume.get("defaultMode"), rule);
    let mut paths = BTreeSet::new();
    for projection in volume.get("sources").items() {
        rule.at_most_one(projection, PROJECTIONS);
        for (kind, source) in projection.entries().filter(|(_, node)| node.exists()) {
            check_projection(kind, source, rule);
            for path in source.get("items").items().map(|item| item.get("path")) {
                if !path.is_empty() && !paths.insert(path.text()) {
                    rule.deny(
                        path,
                        "another file of this volume has this path: change one",
                    );
                }
            }
        }
    }
}

fn check_projection(kind: &str, source: Node, rule: &mut Rule) {
    match kind {
        "secret" | "configMap" => {
            rule.require(source.get("name"));
            keys(source, rule);
        }
        "downwardAPI" => fields(source, rule),
        "serviceAccountToken" => {
            rule.range(source.get("expirationSeconds"), 600..=1 << 32);
            rule.required_form(source.get("path"), &PROJECTED_PATH);
        }
        _ => {}
    }
}

fn check_file(item: Node, rule: &mut Rule) {
    rule.required_form(item.get("path"), &PROJECTED_PATH);
    check_mode(item.get("mode"), rule);
}

fn check_mode(mode: Node, rule: &mut Rule) {
    if mode
        .as_i64()
        .is_some_and(|bits| !(0..=0o777).contains(&bits))
    {
        rule.deny(
            mode,
            "use a mode from 0 to 0777: without the leading 0 it is decimal, at most 511",
        );
    }
}
