//! What an update of a controller cannot change.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::change::first_change;
use crate::job::is_indexed;

pub const TOPIC: Topic = Topic {
    reads: &["/spec"],
    container_reads: &[],
    check,
};

/// What a suspended Job may still change in its pod spec. Some versions also
/// want it never to have started, and only some allow resources.
const FREE_WHILE_SUSPENDED: [&str; 6] = [
    "/affinity/nodeAffinity",
    "/nodeSelector",
    "/tolerations",
    "/schedulingGates",
    "/containers/*/resources",
    "/initContainers/*/resources",
];

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    let Some(old) = request.old_workload() else {
        return;
    };
    let (kind, spec, old_spec) = (workload.kind(), workload.spec(), old.spec());
    for key in fixed_fields(kind) {
        check_same(kind, spec.get(key), old_spec.get(key), &[], reply);
    }
    if kind == WorkloadKind::Job {
        check_completions(spec, old_spec, reply);
        match old_spec.get("suspend").is_true() {
            true => check_same(
                kind,
                workload.pod_spec(),
                old.pod_spec(),
                &FREE_WHILE_SUSPENDED,
                reply,
            ),
            false => check_same(kind, workload.template(), old.template(), &[], reply),
        }
    }
}

fn fixed_fields(kind: WorkloadKind) -> &'static [&'static str] {
    match kind {
        WorkloadKind::Deployment | WorkloadKind::ReplicaSet | WorkloadKind::DaemonSet => {
            &["selector"]
        }
        WorkloadKind::StatefulSet => &[
            "selector",
            "serviceName",
            "podManagementPolicy",
            "volumeClaimTemplates",
        ],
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

fn check_completions(job: Node, old: Node, reply: &mut Reply) {
    let completions = job.get("completions");
    if !is_indexed(job) {
        check_same(
            WorkloadKind::Job,
            completions,
            old.get("completions"),
            &[],
            reply,
        );
    } else if ![old.get("completions"), job.get("parallelism")]
        .map(Node::as_i64)
        .contains(&completions.as_i64())
    {
        let message = "completions can change only along with parallelism: make them equal";
        reply.deny("immutable", completions, message);
    }
}

fn check_same(kind: WorkloadKind, new: Node, old: Node, free: &[&str], reply: &mut Reply) {
    if let Some(place) = first_change(new, old, free) {
        let message = format!(
            "this cannot change: put it back, or delete the {} and create it anew",
            kind.name()
        );
        reply.deny("immutable", place, message);
    }
}
