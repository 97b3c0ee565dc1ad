//! The pod's volumes: their names, and one source for each.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;

use super::containers::PULL_POLICIES;
use super::forms::{DIRECT_PATH, RELATIVE_PATH};
use super::rule::Rule;
use super::{claim_template, projections, storage};
use crate::syntax::DNS_LABEL;

/// A source's key, the fields it requires, and its other checks.
type Source = (&'static str, &'static [&'static str], fn(Node, &mut Rule));

const SOURCES: &[Source] = &[
    ("awsElasticBlockStore", &["volumeID"], storage::partition),
    ("azureDisk", &["diskName", "diskURI"], storage::azure_disk),
    ("azureFile", &["secretName", "shareName"], nothing_more),
    ("cephfs", &["monitors"], nothing_more),
    ("cinder", &["volumeID"], storage::secret_ref),
    ("configMap", &["name"], projections::keys),
    ("csi", &["driver"], storage::csi),
    ("downwardAPI", &[], projections::fields),
    ("emptyDir", &[], empty_dir),
    ("ephemeral", &["volumeClaimTemplate"], claim_template::check),
    ("fc", &[], storage::fibre_channel),
    ("flexVolume", &["driver"], storage::flex_volume),
    ("flocker", &[], storage::flocker),
    ("gcePersistentDisk", &["pdName"], storage::partition),
    ("gitRepo", &["repository"], git_repo),
    ("glusterfs", &["endpoints", "path"], nothing_more),
    ("hostPath", &["path"], host_path),
    ("iscsi", &["targetPortal", "iqn"], storage::iscsi),
    ("nfs", &["server", "path"], storage::nfs),
    ("persistentVolumeClaim", &["claimName"], nothing_more),
    ("photonPersistentDisk", &["pdID"], nothing_more),
    ("portworxVolume", &["volumeID"], nothing_more),
    ("projected", &[], projections::projected),
    ("quobyte", &["registry", "volume"], storage::quobyte),
    ("rbd", &["monitors", "image"], nothing_more),
    (
        "scaleIO",
        &["gateway", "system", "volumeName"],
        nothing_more,
    ),
    ("secret", &["secretName"], projections::keys),
    ("storageos", &["volumeName"], storage::storage_os),
    ("vsphereVolume", &["volumePath"], nothing_more),
];

const HOST_PATH_TYPES: &[&str] = &[
    "DirectoryOrCreate",
    "Directory",
    "FileOrCreate",
    "File",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

/// The volumes that a StatefulSet adds to its Pods, in place of any of the same name.
pub fn claim_template_names(workload: Workload<'_>) -> impl Iterator<Item = &str> {
    let is_stateful = workload.kind() == WorkloadKind::StatefulSet;
    let templates = is_stateful.then(|| workload.spec().get("volumeClaimTemplates"));
    (templates.into_iter().flat_map(Node::items)).map(|claim| claim.at("metadata/name").text())
}

pub fn check(workload: Workload, rule: &mut Rule) {
    let replaced: BTreeSet<_> = claim_template_names(workload).collect();
    let mut taken = BTreeSet::new();
    for volume in workload.pod_spec().get("volumes").items() {
        let name = volume.get("name");
        if replaced.contains(name.text()) {
            continue;
        }
        rule.required_form(name, &DNS_LABEL);
        if !name.is_empty() && !taken.insert(name.text()) {
            rule.deny(name, "another volume has this name: rename one");
        }
        check_source(volume, rule);
    }
    if workload.is_pod() {
        claim_template::check_claim_names(workload, rule);
    }
}

/// A volume with no source is an `emptyDir`.
fn check_source(volume: Node, rule: &mut Rule) {
    let mut first = None;
    for (key, source) in volume.entries().filter(|(_, node)| node.exists()) {
        let Some((_, required, check)) = SOURCES.iter().find(|(known, ..)| *known == key) else {
            continue;
        };
        if let Some(first) = first {
            rule.deny(source, &format!("keep only one of {first} and {key}"));
            continue;
        }
        first = Some(key);
        rule.require_all(source, required);
        check(source, rule);
    }
    // Without its feature gate, the API server drops an image source.
    if first.is_none() {
        rule.choice(volume.at("image/pullPolicy"), PULL_POLICIES);
    }
}

fn nothing_more(_: Node, _: &mut Rule) {}

fn empty_dir(source: Node, rule: &mut Rule) {
    rule.quantity(source.get("sizeLimit"));
}

fn git_repo(source: Node, rule: &mut Rule) {
    rule.form(source.get("directory"), &RELATIVE_PATH);
}

fn host_path(source: Node, rule: &mut Rule) {
    rule.form(source.get("path"), &DIRECT_PATH);
    rule.choice(source.get("type"), HOST_PATH_TYPES);
}
