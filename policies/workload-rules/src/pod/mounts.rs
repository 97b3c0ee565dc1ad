//! The containers' volume mounts and block devices.

use std::collections::{BTreeMap, BTreeSet};

use usher_sdk::prelude::*;

use super::forms::{DIRECT_PATH, RELATIVE_PATH};
use super::rule::Rule;
use super::volumes::claim_template_names;
use crate::syntax::quoted;

/// Each volume's name, and whether a claim backs it.
type Volumes<'a> = BTreeMap<&'a str, bool>;

pub fn check(workload: Workload, rule: &mut Rule) {
    let mut volumes = Volumes::new();
    for volume in workload.pod_spec().get("volumes").items() {
        let is_claim =
            volume.get("persistentVolumeClaim").exists() || volume.get("ephemeral").exists();
        volumes.insert(volume.get("name").text(), is_claim);
    }
    volumes.extend(claim_template_names(workload).map(|name| (name, true)));
    for container in workload.all_containers() {
        let mounts = container.get("volumeMounts");
        rule.unique(mounts, "mountPath");
        for mount in mounts.items() {
            check_volume_exists(mount.get("name"), &volumes, rule);
            rule.require(mount.get("mountPath"));
            check_sub_path(mount, rule);
            check_propagation(container, mount, rule);
        }
        if !container.get("volumeDevices").is_empty() {
            check_devices(container, &volumes, rule);
        }
    }
}

fn check_volume_exists(name: Node, volumes: &Volumes, rule: &mut Rule) {
    if rule.require(name) && !volumes.contains_key(name.text()) {
        let text = quoted(name.text());
        rule.deny(
            name,
            &format!("the pod has no volume {text}: add it to volumes, or correct the name"),
        );
    }
}

fn check_sub_path(mount: Node, rule: &mut Rule) {
    let [path, expression] = ["subPath", "subPathExpr"].map(|key| mount.get(key));
    rule.form(path, &RELATIVE_PATH);
    rule.form(expression, &RELATIVE_PATH);
    if !path.is_empty() && !expression.is_empty() {
        rule.deny(expression, "keep only one of subPath and subPathExpr");
    }
}

fn check_propagation(container: Node, mount: Node, rule: &mut Rule) {
    let propagation = mount.get("mountPropagation");
    rule.choice_if_present(propagation, &["None", "HostToContainer", "Bidirectional"]);
    if propagation.text() == "Bidirectional"
        && !container.at("securityContext/privileged").is_true()
    {
        rule.deny(
            propagation,
            "use HostToContainer: Bidirectional needs a privileged container",
        );
    }
    let recursive = mount.get("recursiveReadOnly");
    rule.choice_if_present(recursive, &["Disabled", "IfPossible", "Enabled"]);
    if matches!(recursive.text(), "IfPossible" | "Enabled") {
        if !mount.get("readOnly").is_true() {
            rule.forbid(recursive, "it needs readOnly: true");
        }
        if !matches!(propagation.text(), "" | "None") {
            rule.forbid(recursive, "it needs mountPropagation: None");
        }
    }
}

fn check_devices(container: Node, volumes: &Volumes, rule: &mut Rule) {
    let devices = container.get("volumeDevices");
    rule.unique(devices, "name");
    rule.unique(devices, "devicePath");
    let [mounted, mount_paths] = ["name", "mountPath"].map(|key| {
        let mounts = container.get("volumeMounts").items();
        mounts
            .map(|mount| mount.get(key).text())
            .collect::<BTreeSet<_>>()
    });
    for device in devices.items() {
        let [name, path] = ["name", "devicePath"].map(|key| device.get(key));
        check_volume_exists(name, volumes, rule);
        rule.required_form(path, &DIRECT_PATH);
        if volumes.get(name.text()) == Some(&false) {
            rule.deny(
                name,
                "name a persistentVolumeClaim or ephemeral volume: only they can be devices",
            );
        }
        if mounted.contains(name.text()) {
            rule.deny(name, "use this volume as a mount or as a device, not both");
        }
        if mount_paths.contains(path.text()) {
            rule.deny(path, "a volume is mounted at this path: choose another");
        }
    }
}
