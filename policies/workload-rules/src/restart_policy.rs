//! The restart policies that each kind supports.

use usher_sdk::prelude::*;

use crate::Topic;

pub const TOPIC: Topic = Topic {
    reads: &[
        "template:/spec/restartPolicy",
        "/spec/podFailurePolicy",
        "/spec/jobTemplate/spec/podFailurePolicy",
    ],
    container_reads: &[],
    check,
};

fn check(_: &Request, workload: Workload, reply: &mut Reply) {
    let (supported, advice): (&[&str], _) = match workload.job_spec() {
        Some(job) if job.get("podFailurePolicy").exists() => {
            (&["Never"], "with a podFailurePolicy must be Never")
        }
        Some(_) => (&["OnFailure", "Never"], "must be OnFailure or Never"),
        None if workload.is_pod() => (
            &["Always", "OnFailure", "Never"],
            "must be Always, OnFailure or Never",
        ),
        None => (&["Always"], "must be Always: use a Job for work that ends"),
    };
    let policy = workload.pod_spec().get("restartPolicy");
    let value = if policy.is_empty() {
        "Always"
    } else {
        policy.text()
    };
    if !supported.contains(&value) {
        let message = format!("the restartPolicy of a {} {advice}", workload.kind().name());
        reply.deny("restart-policy", policy, message);
    }
}
