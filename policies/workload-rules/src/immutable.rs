//! What an update of a controller cannot change.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::job::is_indexed;
use crate::pod::{difference, members};

pub const TOPIC: Topic = Topic {
    reads: &["/spec"],
    container_reads: &[],
    check,
};

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    let Some(old) = request.old_workload() else {
        return;
    };
    let (kind, spec, old_spec) = (workload.kind(), workload.spec(), old.spec());
    let compare = |key: &str| difference(key, spec.get(key), old_spec.get(key));
    let mut changes: Vec<_> = fixed_fields(kind).iter().map(|key| compare(key)).collect();
    if kind == WorkloadKind::StatefulSet {
        let [new, old] = [spec, old_spec].map(|spec| spec.get("volumeClaimTemplates"));
        changes.push(change_in_claims(new, old));
    }
    if kind == WorkloadKind::Job {
        match is_indexed(spec) {
            true => check_scaling(spec, old_spec, reply),
            false => changes.push(compare("completions")),
        }
        changes.push(match old_spec.get("suspend").is_true() {
            true => change_while_suspended(workload.pod_spec(), old.pod_spec()),
            false => compare("template"),
        });
    }
    for place in changes.into_iter().flatten() {
        let kind = kind.name();
        let message =
            format!("this cannot change: restore it, or delete the {kind} and create it anew");
        reply.deny("immutable", place, message);
    }
}

fn fixed_fields(kind: WorkloadKind) -> &'static [&'static str] {
    match kind {
        WorkloadKind::Deployment | WorkloadKind::ReplicaSet | WorkloadKind::DaemonSet => {
            &["selector"]
        }
        WorkloadKind::StatefulSet => &["selector", "serviceName", "podManagementPolicy"],
        WorkloadKind::Job => &[
            "selector",
            "completionMode",
            "podFailurePolicy",
            "successPolicy",
            "backoffLimitPerIndex",
            "managedBy",
        ],
        WorkloadKind::Pod | WorkloadKind::ReplicationController | WorkloadKind::CronJob => &[],
    }
}

/// The API server pays no heed to a claim template's `apiVersion` and `kind`.
fn change_in_claims<'a>(claims: Node<'a>, old: Node<'a>) -> Option<Node<'a>> {
    if claims.items().count() != old.items().count() {
        return Some(claims);
    }
    claims.items().zip(old.items()).find_map(|(new, old)| {
        let mut parts = ["metadata", "spec", "status"].into_iter();
        parts.find_map(|key| difference(key, new.get(key), old.get(key)))
    })
}

fn check_scaling(job: Node, old: Node, reply: &mut Reply) {
    let completions = job.get("completions");
    if ![old.get("completions"), job.get("parallelism")].contains(&completions) {
        let message = "completions can change only along with parallelism: make them equal";
        reply.deny("immutable", completions, message);
    }
}

/// A suspended Job may still change where its Pods run. Some versions also want
/// it never to have started, and only some let it change resources.
fn change_while_suspended<'a>(spec: Node<'a>, old: Node<'a>) -> Option<Node<'a>> {
    members(spec, old)
        .into_iter()
        .find_map(|(key, new, old)| match key {
            "nodeSelector" | "tolerations" | "schedulingGates" => None,
            "affinity" => change_outside("nodeAffinity", new, old),
            "containers" | "initContainers" if new.items().count() == old.items().count() => {
                (new.items().zip(old.items()))
                    .find_map(|(new, old)| change_outside("resources", new, old))
            }
            _ => difference(key, new, old),
        })
}

fn change_outside<'a>(free: &str, new: Node<'a>, old: Node<'a>) -> Option<Node<'a>> {
    let mut fixed = members(new, old)
        .into_iter()
        .filter(|(key, ..)| *key != free);
    fixed.find_map(|(key, new, old)| difference(key, new, old))
}
