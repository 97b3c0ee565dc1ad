//! Everything that happens between a workload's pod template and its Pods.

mod additions;

use serde_json::{Value, json};
use usher_contract::WorkloadKind;

use crate::defaults::{self, Fields};

const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];
const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Whether a built-in controller makes objects of one kind for the other.
pub fn makes(owner: WorkloadKind, child: WorkloadKind) -> bool {
    use WorkloadKind::{CronJob, Deployment, Job, Pod, ReplicaSet};
    match owner {
        Pod => false,
        Deployment => child == ReplicaSet,
        CronJob => child == Job,
        _ => child == Pod,
    }
}

/// Gives a Pod, or a template, what the API server works out from a new Pod's
/// own fields: host ports, requests from limits, and AppArmor profiles.
pub fn default_as_pod(template: &mut Value) {
    let annotations = template["metadata"]["annotations"].clone();
    template.each("spec", &mut |spec| {
        defaults::apply_to_pod(spec);
        if spec["os"]["name"] != "windows" {
            apparmor_fields(spec, &annotations);
        }
    });
}

/// An AppArmor annotation is copied to its container, unless that would repeat the Pod's profile.
fn apparmor_fields(spec: &mut Value, annotations: &Value) {
    let inherited = spec["securityContext"]["appArmorProfile"].clone();
    for list in CONTAINER_LISTS {
        spec.each(&format!("{list}/*"), &mut |container| {
            let name = container["name"].as_str().unwrap_or_default();
            let written = annotations[format!("{APPARMOR_ANNOTATION}{name}")].as_str();
            let profile = match written.unwrap_or_default() {
                "unconfined" => json!({"type": "Unconfined"}),
                "runtime/default" => json!({"type": "RuntimeDefault"}),
                other => match other.strip_prefix("localhost/") {
                    Some(name) => json!({"type": "Localhost", "localhostProfile": name}),
                    None => return,
                },
            };
            if profile != inherited
                && let Some(context) = container.ensure("securityContext")
            {
                context.fill("appArmorProfile", profile);
            }
        });
    }
}

/// The pod template that a ControllerRevision records.
pub fn template_of_revision(revision: &Value) -> Option<Value> {
    let mut template = revision.pointer("/data/spec/template")?.clone();
    template.remove("$patch");
    template.is_object().then_some(template)
}

/// The object that a controller sent, as it would be had no webhook touched it:
/// made from the owner's template, with only what the control plane adds.
pub fn expected_child(
    (owner_kind, owner): (WorkloadKind, &Value),
    (kind, sent): (WorkloadKind, &Value),
) -> Option<Value> {
    let source = owner.pointer(owner_kind.template_path())?;
    let sent_template = sent.pointer(kind.template_path())?;
    let mut expected = sent.clone();
    let template = expected.pointer_mut(kind.template_path())?;
    let metadata = template.ensure("metadata")?;
    for map in ["labels", "annotations"] {
        metadata[map] = source["metadata"][map].clone();
        additions::copy_keys(metadata, &sent_template["metadata"], map);
    }
    template["spec"] = source["spec"].as_object()?.clone().into();
    if kind == WorkloadKind::Pod {
        default_as_pod(template);
        additions::copy_to_pod(&mut template["spec"], sent, (owner_kind, owner));
    } else {
        defaults::apply(&mut expected);
    }
    Some(expected)
}
