//! Everything that happens between a workload's pod template and its Pods.

mod additions;

pub use additions::copy_digests;
use serde_json::{Value, json};

use crate::defaults::{self, Fields};
use crate::workloads::WorkloadType;

const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];
const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Gives a template the form and the defaults that it has in a built-in workload.
pub fn default_template(template: &mut Value) {
    let mut workload = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": {"template": template.take()}});
    crate::schema::normalise(&mut workload);
    defaults::apply(&mut workload);
    *template = workload["spec"]["template"].take();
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

/// A field that [`default_as_pod`] can fill in.
pub struct PodDefault {
    /// Where it is in a Pod, or in its first container.
    pub field: &'static str,
    /// The paths that `applies` reads.
    pub sources: &'static [&'static str],
    /// Whether a template's Pods may get it.
    pub applies: fn(&Value) -> bool,
}

/// Everything that a Pod can have by default and its template cannot.
pub static POD_DEFAULTS: [PodDefault; 5] = [
    PodDefault {
        field: "/spec/containers/0/ports/0/hostPort",
        sources: &["template:/spec/hostNetwork"],
        applies: |template| template["spec"]["hostNetwork"] == true,
    },
    PodDefault {
        field: "/spec/containers/0/securityContext/appArmorProfile",
        sources: &["template:/metadata/annotations"],
        applies: |template| {
            let annotations = template["metadata"]["annotations"].as_object();
            annotations
                .is_some_and(|all| all.keys().any(|key| key.starts_with(APPARMOR_ANNOTATION)))
        },
    },
    PodDefault {
        field: "/spec/containers/0/resources/requests",
        sources: &[
            "template:/spec/containers/*/resources",
            "template:/spec/initContainers/*/resources",
        ],
        applies: |template| {
            let lists = CONTAINER_LISTS
                .iter()
                .filter_map(|list| template["spec"][list].as_array());
            lists.flatten().any(has_limit_without_request)
        },
    },
    PodDefault {
        field: "/spec/resources",
        sources: &["template:/spec/resources"],
        applies: |template| template["spec"]["resources"].is_object(),
    },
    PodDefault {
        field: "/spec/enableServiceLinks",
        sources: &["template:/spec/enableServiceLinks"],
        applies: |template| template["spec"]["enableServiceLinks"].is_null(),
    },
];

fn has_limit_without_request(container: &Value) -> bool {
    let resources = &container["resources"];
    let limits = resources["limits"].as_object();
    limits.is_some_and(|all| all.keys().any(|name| resources["requests"][name].is_null()))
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
    (owner_kind, owner): (&WorkloadType, &Value),
    (kind, sent): (&WorkloadType, &Value),
) -> Option<Value> {
    let mut source = owner.pointer(owner_kind.template_path())?.clone();
    if owner_kind.built_in().is_none() {
        default_template(&mut source);
    }
    let sent_template = sent.pointer(kind.template_path())?;
    let mut expected = sent.clone();
    let template = expected.pointer_mut(kind.template_path())?;
    let metadata = template.ensure("metadata")?;
    for map in ["labels", "annotations"] {
        metadata[map] = source["metadata"][map].clone();
        additions::copy_keys(metadata, &sent_template["metadata"], map);
    }
    template["spec"] = source["spec"].as_object()?.clone().into();
    if kind.is_pod() {
        default_as_pod(template);
        additions::copy_to_pod(&mut template["spec"], sent, (owner_kind.built_in(), owner));
    } else {
        defaults::apply(&mut expected);
    }
    Some(expected)
}
