//! Replicas, and the other numbers of the controllers that keep Pods running.

use usher_sdk::prelude::*;

use crate::Topic;

pub const TOPIC: Topic = Topic {
    reads: &["/spec"],
    container_reads: &[],
    check,
};

const DEFAULT_PROGRESS_DEADLINE: i64 = 600;

fn check(_: &Request, workload: Workload, reply: &mut Reply) {
    let counts: &[&str] = match workload.kind() {
        WorkloadKind::Deployment => &["replicas", "minReadySeconds", "revisionHistoryLimit"],
        WorkloadKind::DaemonSet => &["minReadySeconds", "revisionHistoryLimit"],
        WorkloadKind::StatefulSet => &["replicas", "minReadySeconds", "ordinals/start"],
        WorkloadKind::ReplicaSet | WorkloadKind::ReplicationController => {
            &["replicas", "minReadySeconds"]
        }
        WorkloadKind::Pod | WorkloadKind::Job | WorkloadKind::CronJob => return,
    };
    check_not_negative(workload.spec(), counts, reply);
    let deadline = workload.pod_spec().get("activeDeadlineSeconds");
    if deadline.exists() {
        reply.deny(
            "count",
            deadline,
            "remove this: use a Job for work that ends",
        );
    }
    if workload.kind() == WorkloadKind::Deployment {
        check_progress_deadline(workload.spec(), reply);
    }
}

/// Denies each of the `paths` below `parent` that holds a negative number.
pub fn check_not_negative(parent: Node, paths: &[&str], reply: &mut Reply) {
    for count in paths.iter().map(|path| parent.at(path)) {
        if count.as_i64().is_some_and(i64::is_negative) {
            reply.deny("count", count, "use 0 or more");
        }
    }
}

fn check_progress_deadline(spec: Node, reply: &mut Reply) {
    let deadline = spec.get("progressDeadlineSeconds");
    let ready = spec.get("minReadySeconds").as_i64().unwrap_or(0);
    if deadline.as_i64().unwrap_or(DEFAULT_PROGRESS_DEADLINE) <= ready {
        let message = format!("make progressDeadlineSeconds more than minReadySeconds, {ready}");
        reply.deny("count", deadline, message);
    }
}
