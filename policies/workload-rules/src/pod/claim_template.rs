//! The claim that an `ephemeral` volume makes.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use super::rule::Rule;
use super::selectors;
use crate::labels::check_labels;
use crate::syntax::{ANNOTATION_KEY, DNS_SUBDOMAIN};

const ACCESS_MODES: &[&str] = &[
    "ReadWriteOnce",
    "ReadOnlyMany",
    "ReadWriteMany",
    "ReadWriteOncePod",
];

pub fn check(source: Node, rule: &mut Rule) {
    let template = source.get("volumeClaimTemplate");
    if !template.is_empty() {
        check_metadata(template.get("metadata"), rule);
        check_spec(template.get("spec"), rule);
    }
}

fn check_metadata(metadata: Node, rule: &mut Rule) {
    check_labels(rule.id, metadata.get("labels"), rule.reply);
    for (key, value) in metadata.get("annotations").entries() {
        if !(ANNOTATION_KEY.accepts)(key) {
            rule.deny(value, &ANNOTATION_KEY.complaint("annotation key", key));
        }
    }
    for key in [
        "name",
        "generateName",
        "namespace",
        "uid",
        "finalizers",
        "ownerReferences",
    ] {
        if !metadata.get(key).is_empty() {
            rule.forbid(
                metadata.get(key),
                "only labels and annotations may be set here",
            );
        }
    }
}

pub fn check_spec(spec: Node, rule: &mut Rule) {
    check_request(spec, rule);
    check_data_sources(spec, rule);
}

pub fn check_request(spec: Node, rule: &mut Rule) {
    check_access_modes(spec.get("accessModes"), rule);
    let storage = spec.at("resources/requests/storage");
    if rule.require(storage) && rule.quantity(storage) == Some(Quantity::ZERO) {
        rule.deny(storage, "request more than 0");
    }
    selectors::check(spec.get("selector"), rule);
    rule.form(spec.get("storageClassName"), &DNS_SUBDOMAIN);
    rule.form(spec.get("volumeAttributesClassName"), &DNS_SUBDOMAIN);
    rule.choice_if_present(spec.get("volumeMode"), &["Filesystem", "Block"]);
}

fn check_access_modes(modes: Node, rule: &mut Rule) {
    rule.require(modes);
    for mode in modes.items() {
        rule.required_choice(mode, ACCESS_MODES);
    }
    let is_exclusive = |mode: Node| mode.text() == "ReadWriteOncePod";
    if modes.items().any(is_exclusive) && !modes.items().all(is_exclusive) {
        rule.deny(modes, "list ReadWriteOncePod alone, or not at all");
    }
}

pub fn check_data_sources(spec: Node, rule: &mut Rule) {
    let [old, new] = ["dataSource", "dataSourceRef"].map(|key| spec.get(key));
    for source in [old, new].into_iter().filter(|source| source.exists()) {
        let [group, kind] = ["apiGroup", "kind"].map(|key| source.get(key));
        rule.require(source.get("name"));
        rule.form(group, &DNS_SUBDOMAIN);
        if rule.require(kind) && group.is_empty() && kind.text() != "PersistentVolumeClaim" {
            rule.deny(kind, "set apiGroup too, or use PersistentVolumeClaim");
        }
    }
    let differs = |key: &&str| old.get(key).text() != new.get(key).text();
    if old.exists() && new.exists() && ["apiGroup", "kind", "name"].iter().any(differs) {
        rule.forbid(old, "it disagrees with dataSourceRef");
    }
}

/// Such a claim is named after its Pod and its volume.
pub fn check_claim_names(pod: Workload, rule: &mut Rule) {
    let pod_name = pod.metadata().get("name").text();
    if pod_name.is_empty() {
        return;
    }
    let volumes = pod.pod_spec().get("volumes").items();
    let mut made = BTreeSet::new();
    for volume in volumes
        .clone()
        .filter(|volume| volume.get("ephemeral").exists())
    {
        let claim = [pod_name, "-", volume.get("name").text()].concat();
        if claim.len() > 253 {
            let message = "shorten this or the Pod's name: joined, they name a claim of at most 253 characters";
            rule.deny(volume.get("name"), message);
        }
        made.insert(claim);
    }
    if made.is_empty() {
        return;
    }
    for name in volumes.map(|volume| volume.at("persistentVolumeClaim/claimName")) {
        if made.contains(name.text()) {
            rule.deny(
                name,
                "name another claim: this one is made for an ephemeral volume",
            );
        }
    }
}
