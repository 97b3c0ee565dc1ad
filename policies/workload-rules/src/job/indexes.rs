//! The completion mode, and the limits that go with indexes.

use usher_sdk::prelude::*;

use super::is_indexed;

const RULE: &str = "completion-mode";

/// These keep the lists of indexes in a Job's status within bounds.
const MAX_INDEXES: i64 = 100_000;
const MAX_INDEXES_OF_HUGE_JOB: i64 = 10_000;

pub fn check(workload: Workload, job: Node, reply: &mut Reply) {
    let mode = job.get("completionMode");
    if mode.exists() && !matches!(mode.text(), "Indexed" | "NonIndexed") {
        return reply.deny(RULE, mode, "use Indexed or NonIndexed");
    }
    if job.get("maxFailedIndexes").exists() && !job.get("backoffLimitPerIndex").exists() {
        let message = "set backoffLimitPerIndex too, or remove maxFailedIndexes";
        reply.deny(RULE, job.get("maxFailedIndexes"), message);
    }
    if !is_indexed(job) {
        for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
            if job.get(key).exists() {
                let message = format!("set completionMode: Indexed, or remove {key}");
                reply.deny(RULE, job.get(key), message);
            }
        }
    } else if let Some(completions) = job.get("completions").as_i64() {
        check_limits(job, completions, reply);
        check_host_names(workload, completions, reply);
    } else {
        reply.deny(
            RULE,
            job.get("completions"),
            "an Indexed Job needs completions: set it",
        );
    }
}

fn check_limits(job: Node, completions: i64, reply: &mut Reply) {
    let is_huge = completions > MAX_INDEXES && job.get("backoffLimitPerIndex").exists();
    let limit = if is_huge {
        MAX_INDEXES_OF_HUGE_JOB
    } else {
        MAX_INDEXES
    };
    for (key, limit) in [
        ("parallelism", limit),
        ("maxFailedIndexes", limit.min(completions)),
    ] {
        if job.get(key).as_i64() > Some(limit) {
            let message =
                format!("use at most {limit} in an Indexed Job of {completions} completions");
            reply.deny(RULE, job.get(key), message);
        }
    }
    if is_huge && !job.get("maxFailedIndexes").exists() {
        let message = format!("set maxFailedIndexes, since completions is over {MAX_INDEXES}");
        reply.deny(RULE, job.get("maxFailedIndexes"), message);
    }
}

fn check_host_names(workload: Workload, completions: i64, reply: &mut Reply) {
    let name = workload.metadata().get("name");
    if workload.kind() != WorkloadKind::Job || completions < 1 {
        return;
    }
    let suffix = format!("-{}", completions - 1);
    let room = 63 - suffix.len();
    if name.text().len() > room || name.text().contains('.') {
        let message = format!(
            "use at most {room} characters and no '.': with {suffix}, this is a Pod's host name"
        );
        reply.deny("name", name, message);
    }
}
