//! What controllers and the default admission plugins put in a Pod. The values
//! depend on the cluster or on chance, so they are copied from the Pod that was sent.

use serde_json::Value;
use usher_contract::WorkloadKind::{self, DaemonSet, Job, StatefulSet};

use super::CONTAINER_LISTS;
use crate::defaults::Fields;

/// LimitRanger writes this annotation when it fills in a request or a limit.
const LIMIT_RANGER: &str = "kubernetes.io/limit-ranger";
const TOKEN_VOLUME: &str = "kube-api-access-";
const NODE_TERMS: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// The labels and annotations that the control plane writes.
const KEYS: [&str; 13] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-index-failure-count",
    "batch.kubernetes.io/job-index-ignored-failure-count",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
    LIMIT_RANGER,
];

/// Copies the control plane's own entries of `labels` or `annotations`.
pub(super) fn copy_keys(metadata: &mut Value, sent: &Value, map: &str) {
    for key in KEYS.into_iter().filter(|key| sent[map][key].is_string()) {
        if let Some(entries) = metadata.ensure(map) {
            entries[key] = sent[map][key].clone();
        }
    }
    if metadata[map].is_null() {
        metadata.remove(map);
    }
}

pub(super) fn copy_to_pod(spec: &mut Value, pod: &Value, owner: (Option<WorkloadKind>, &Value)) {
    let sent = &pod["spec"];
    from_controller(spec, sent, owner);
    // The ServiceAccount and Priority plugins.
    for field in [
        "serviceAccountName",
        "serviceAccount",
        "imagePullSecrets",
        "priorityClassName",
        "priority",
        "preemptionPolicy",
    ] {
        if spec[field].is_null() {
            copy(spec, sent, field);
        }
    }
    copy_items(spec, sent, "volumes", |volume| {
        starts_with(&volume["name"], TOKEN_VOLUME) && volume["projected"].is_object()
    });
    // DefaultTolerationSeconds, and the DaemonSet controller.
    copy_items(spec, sent, "tolerations", |toleration| {
        starts_with(&toleration["key"], "node.kubernetes.io/")
    });
    if spec["runtimeClassName"].is_string() {
        for field in ["overhead", "nodeSelector", "tolerations"] {
            copy(spec, sent, field);
        }
    }
    // The API server turns `matchLabelKeys` and `mismatchLabelKeys` into selectors.
    for field in ["affinity", "topologySpreadConstraints"] {
        if spec[field].to_string().contains("matchLabelKeys\":") {
            copy(spec, sent, field);
        }
    }
    let is_ranged = pod["metadata"]["annotations"][LIMIT_RANGER].is_string();
    each_container(spec, sent, |container, sent| {
        copy_items(container, sent, "volumeMounts", |mount| {
            starts_with(&mount["name"], TOKEN_VOLUME)
        });
        if is_ranged {
            fill_resources(container, sent);
        }
    });
    if is_ranged {
        // The Pod's own requests follow from its containers'.
        fill_resources(spec, sent);
    }
}

/// Gives an expected Pod the digests that the tags of the `sent` one were pinned to on its way.
pub fn copy_digests(expected: &mut Value, sent: &Value) {
    expected.each("spec", &mut |spec| {
        each_container(spec, &sent["spec"], |container, sent| {
            let pinned = sent["image"].as_str().and_then(|it| it.split_once('@'));
            if pinned.is_some_and(|(tagged, _)| container["image"] == tagged) {
                copy(container, sent, "image");
            }
        })
    });
}

fn from_controller(spec: &mut Value, sent: &Value, (kind, owner): (Option<WorkloadKind>, &Value)) {
    match kind {
        Some(StatefulSet) => {
            copy(spec, sent, "hostname");
            copy(spec, sent, "subdomain");
            let claims = items(&owner["spec"]["volumeClaimTemplates"]);
            copy_items(spec, sent, "volumes", |volume| {
                (claims.iter()).any(|claim| claim["metadata"]["name"] == volume["name"])
            });
        }
        // Its Pod is held to one node, in place of the template's own required terms.
        Some(DaemonSet) if sent["affinity"]["nodeAffinity"][NODE_TERMS].is_object() => {
            let affinity = spec.ensure("affinity");
            if let Some(nodes) = affinity.and_then(|affinity| affinity.ensure("nodeAffinity")) {
                copy(nodes, &sent["affinity"]["nodeAffinity"], NODE_TERMS);
            }
        }
        Some(Job) if owner["spec"]["completionMode"] == "Indexed" => {
            copy(spec, sent, "hostname");
            each_container(spec, sent, |container, sent| {
                copy_items(container, sent, "env", |variable| {
                    variable["name"] == "JOB_COMPLETION_INDEX"
                });
            });
        }
        _ => {}
    }
}

fn fill_resources(owner: &mut Value, sent: &Value) {
    for list in ["requests", "limits"] {
        for (name, amount) in sent["resources"][list].as_object().into_iter().flatten() {
            let resources = owner.ensure("resources");
            if let Some(amounts) = resources.and_then(|resources| resources.ensure(list)) {
                amounts.fill(name, amount.clone());
            }
        }
    }
}

/// Visits each of the template's containers beside the Pod's of the same name.
fn each_container(spec: &mut Value, sent: &Value, mut visit: impl FnMut(&mut Value, &Value)) {
    for list in CONTAINER_LISTS {
        let by_name: std::collections::HashMap<_, _> = (items(&sent[list]).iter())
            .map(|container| (&container["name"], container))
            .collect();
        spec.each(&format!("{list}/*"), &mut |container| {
            if let Some(sent) = by_name.get(&container["name"]).copied() {
                visit(container, sent);
            }
        });
    }
}

fn copy(into: &mut Value, sent: &Value, field: &str) {
    if let Some(value) = sent.get(field) {
        into[field] = value.clone();
    }
}

/// Puts the Pod's items that pass the test in place of the template's that do.
/// They keep their order among the others, since some lists are compared whole.
fn copy_items(into: &mut Value, sent: &Value, list: &str, is_added: impl Fn(&Value) -> bool) {
    let sent = items(&sent[list]);
    if !sent.iter().any(&is_added) {
        return;
    }
    let own = items(&into[list]).iter().filter(|item| !is_added(item));
    let (mut own, mut merged) = (own.peekable(), Vec::new());
    for item in sent {
        match is_added(item) {
            true => merged.push(item.clone()),
            false => merged.extend(own.next_if(|next| *next == item).cloned()),
        }
    }
    merged.extend(own.cloned());
    into[list] = merged.into();
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn starts_with(text: &Value, prefix: &str) -> bool {
    text.as_str().is_some_and(|text| text.starts_with(prefix))
}
