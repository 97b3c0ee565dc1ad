//! What a workload says about its Service.

use serde_json::Value;
use usher_cluster::Resource;
use usher_contract::WorkloadKind;

use crate::{items, text};

pub(crate) const ANNOTATION: &str = "usher.dev/service";

/// The kinds that have a selector, with their API versions and plurals.
const KINDS: [(WorkloadKind, &str, &str); 6] = [
    (WorkloadKind::Deployment, "apps/v1", "deployments"),
    (WorkloadKind::StatefulSet, "apps/v1", "statefulsets"),
    (WorkloadKind::DaemonSet, "apps/v1", "daemonsets"),
    (WorkloadKind::ReplicaSet, "apps/v1", "replicasets"),
    (
        WorkloadKind::ReplicationController,
        "v1",
        "replicationcontrollers",
    ),
    (WorkloadKind::Job, "batch/v1", "jobs"),
];

pub(crate) fn resources() -> impl Iterator<Item = (WorkloadKind, Resource)> {
    (KINDS.into_iter())
        .map(|(kind, version, plural)| (kind, Resource::namespaced(version, kind.name(), plural)))
}

/// The kind of an object or an owner reference, if that is a workload.
pub(crate) fn kind_of(object: &Value) -> Option<WorkloadKind> {
    let group = text(&object["apiVersion"]).split_once('/');
    WorkloadKind::find(group.unwrap_or_default().0, text(&object["kind"]))
}

pub(crate) fn controller_of(object: &Value) -> Option<&Value> {
    items(&object["metadata"]["ownerReferences"]).find(|owner| owner["controller"] == true)
}

pub(crate) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(crate) fn asked_type(workload: &Value) -> Option<&str> {
    workload["metadata"]["annotations"][ANNOTATION].as_str()
}

/// Whether its annotations may be another workload's. A Deployment copies its
/// own to its ReplicaSets, which keep them, and their revision, when orphaned.
pub(crate) fn is_inherited(workload: &Value) -> bool {
    let revision = &workload["metadata"]["annotations"]["deployment.kubernetes.io/revision"];
    controller_of(workload).and_then(kind_of).is_some()
        || (workload["kind"] == "ReplicaSet" && !revision.is_null())
}

/// The selector as a Service would have it, if one can select the same Pods.
pub(crate) fn selector(workload: &Value) -> Option<&Value> {
    let selector = &workload["spec"]["selector"];
    let labels = match kind_of(workload)? {
        WorkloadKind::ReplicationController => selector,
        _ if items(&selector["matchExpressions"]).next().is_some() => return None,
        _ => &selector["matchLabels"],
    };
    (!labels.as_object()?.is_empty()).then_some(labels)
}
