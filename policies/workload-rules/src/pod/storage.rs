//! What the storage drivers ask of a volume, beyond their required fields.

use usher_sdk::label;
use usher_sdk::prelude::*;

use super::rule::Rule;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN, Syntax};

const CSI_DRIVER: Syntax = Syntax {
    accepts: |text| text.len() <= 63 && label::is_subdomain(&text.to_lowercase()),
    wanted: "use a domain name of at most 63 characters",
};

const ISCSI_NAME: Syntax = Syntax {
    accepts: |text| {
        let is_id = |length: usize| {
            text.chars().count() == 4 + length
                && text.chars().skip(4).all(|c| c.is_ascii_alphanumeric())
        };
        match text.get(..3) {
            Some("iqn") => text.split("iqn.").skip(1).any(starts_with_date) && text.contains(':'),
            Some("eui") => is_id(16),
            Some("naa") => is_id(32),
            _ => false,
        }
    },
    wanted: "use a name such as iqn.2001-04.com.example:disk, or `eui.` and 16 digits, or `naa.` \
        and 32",
};

const QUOBYTE_REGISTRY: Syntax = Syntax {
    accepts: |text| text.split(',').all(|address| address.contains(':')),
    wanted: "use host:port, with commas between several",
};

fn starts_with_date(text: &str) -> bool {
    let shape = (text.bytes()).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.take(8).eq(*b"0000-00.")
}

pub fn partition(source: Node, rule: &mut Rule) {
    rule.range(source.get("partition"), 0..=255);
}

pub fn secret_ref(source: Node, rule: &mut Rule) {
    if let Some(reference) = source.get("secretRef").present() {
        rule.require(reference.get("name"));
    }
}

pub fn azure_disk(source: Node, rule: &mut Rule) {
    let [caching, kind, uri] = ["cachingMode", "kind", "diskURI"].map(|key| source.get(key));
    rule.choice_if_present(caching, &["None", "ReadOnly", "ReadWrite"]);
    rule.choice_if_present(kind, &["Shared", "Dedicated", "Managed"]);
    let start = match kind.text() {
        "Managed" => "/subscriptions/",
        _ => "https://",
    };
    if !uri.is_empty() && !uri.text().starts_with(start) {
        rule.deny(
            uri,
            &format!("start the URI of this kind of disk with {start}"),
        );
    }
}

pub fn csi(source: Node, rule: &mut Rule) {
    rule.form(source.get("driver"), &CSI_DRIVER);
    if let Some(reference) = source.get("nodePublishSecretRef").present() {
        rule.required_form(reference.get("name"), &DNS_SUBDOMAIN);
    }
}

pub fn fibre_channel(source: Node, rule: &mut Rule) {
    let [targets, ids, lun] = ["targetWWNs", "wwids", "lun"].map(|key| source.get(key));
    if targets.is_empty() == ids.is_empty() {
        rule.deny(source, "set exactly one of targetWWNs and wwids");
    }
    if !targets.is_empty() && rule.require(lun) {
        rule.range(lun, 0..=255);
    }
}

pub fn flex_volume(source: Node, rule: &mut Rule) {
    for (key, option) in source.get("options").entries() {
        let domain = format!(
            ".{}",
            key.split('/').next().unwrap_or(key).to_ascii_lowercase()
        );
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            rule.deny(
                option,
                "rename this option: kubernetes.io and k8s.io are reserved",
            );
        }
    }
}

pub fn flocker(source: Node, rule: &mut Rule) {
    let name = source.get("datasetName");
    if name.is_empty() == source.get("datasetUUID").is_empty() {
        rule.deny(source, "set exactly one of datasetName and datasetUUID");
    }
    if name.text().contains('/') {
        rule.deny(name, "write the name without '/'");
    }
}

pub fn iscsi(source: Node, rule: &mut Rule) {
    rule.form(source.get("iqn"), &ISCSI_NAME);
    rule.form_if_present(source.get("initiatorName"), &ISCSI_NAME);
    rule.range(source.get("lun"), 0..=255);
    let uses_chap =
        source.get("chapAuthDiscovery").is_true() || source.get("chapAuthSession").is_true();
    if uses_chap && !source.get("secretRef").exists() {
        rule.deny(
            source.get("secretRef"),
            "name the Secret that holds the CHAP credentials",
        );
    }
}

pub fn nfs(source: Node, rule: &mut Rule) {
    let path = source.get("path");
    if !path.is_empty() && !path.text().starts_with('/') {
        rule.deny(path, "use an absolute path");
    }
}

pub fn quobyte(source: Node, rule: &mut Rule) {
    rule.form(source.get("registry"), &QUOBYTE_REGISTRY);
    if source.get("tenant").text().len() > 64 {
        rule.deny(source.get("tenant"), "use a UUID of at most 64 characters");
    }
}

pub fn storage_os(source: Node, rule: &mut Rule) {
    rule.form(source.get("volumeName"), &DNS_LABEL);
    rule.form(source.get("volumeNamespace"), &DNS_LABEL);
    secret_ref(source, rule);
}
