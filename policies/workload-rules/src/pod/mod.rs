//! The pod spec, whether of a Pod or of a template.
//!
//! The rules are those of Kubernetes 1.34. What another version or a feature
//! gate would accept is accepted here.

mod affinity;
mod annotations;
pub mod claim_template;
mod containers;
mod dns;
mod downward;
mod env;
mod fields;
pub mod forms;
mod host_namespaces;
mod mounts;
mod os;
mod pod_resources;
mod ports;
mod probes;
mod profiles;
mod projections;
pub mod resources;
pub mod rule;
mod scheduling;
mod security;
pub mod selectors;
mod storage;
mod update;
mod volumes;

use usher_sdk::prelude::*;

use crate::Topic;
pub use claim_template::check_spec as check_claim_spec;
pub use rule::Rule;
pub use update::{difference, members};

pub const TOPIC: Topic = Topic {
    reads: &[
        "template:/spec",
        "template:/metadata/annotations",
        "template:/metadata/labels",
        "/metadata/name",
        "/spec/volumeClaimTemplates/*/metadata/name",
    ],
    container_reads: &[],
    check,
};

type Check = fn(Workload, &mut Rule);

const RULES: &[(&str, Check)] = &[
    ("container", containers::check_settings),
    ("ephemeral-container", containers::check_ephemeral),
    ("env", env::check),
    ("resources", resources::check),
    ("resource-claim", resources::check_claims),
    ("probe", probes::check_probes),
    ("lifecycle", probes::check_lifecycles),
    ("volume", volumes::check),
    ("mount", mounts::check),
    ("security-context", security::check),
    ("security-context", security::check_proc_mounts),
    ("security-profile", profiles::check),
    ("sysctl", host_namespaces::check_sysctls),
    ("host-namespace", host_namespaces::check),
    ("os", os::check),
    ("dns", dns::check),
    ("toleration", scheduling::check_tolerations),
    ("node-selector", scheduling::check_node_selector),
    ("affinity", affinity::check),
    ("topology-spread", scheduling::check_spread),
    ("gate", scheduling::check_gates),
    ("pod-field", fields::check),
    ("pod-annotation", annotations::check),
];

/// Each with the first Kubernetes that has it. An earlier one takes any value, or has no such field.
const NEWER_RULES: &[(u32, (&str, Check))] = &[
    (33, ("affinity", affinity::check_node_values)),
    (34, ("resources", pod_resources::check)),
];

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    containers::check(request, workload, reply);
    ports::check(workload, reply);
    let minor = request.kubernetes_minor().unwrap_or(u32::MAX);
    let newer = NEWER_RULES.iter().filter(|(since, _)| minor >= *since);
    for &(id, check) in RULES.iter().chain(newer.map(|(_, rule)| rule)) {
        check(workload, &mut Rule { id, reply });
    }
    // Subresources exist to change what an ordinary update may not.
    if workload.is_pod()
        && request.subresource().is_empty()
        && let Some(old) = request.old_workload()
    {
        let id = "pod-update";
        update::check(workload, old, &mut Rule { id, reply });
    }
}
