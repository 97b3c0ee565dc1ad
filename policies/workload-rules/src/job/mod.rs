//! The spec of a Job, or of a CronJob's Jobs.

mod failure_policy;
mod indexes;
mod labels;
mod success_policy;

use usher_sdk::prelude::*;

use crate::Topic;
use crate::counts::check_not_negative;
use crate::syntax::DNS_SUBDOMAIN;

pub const TOPIC: Topic = Topic {
    reads: &["/spec", "/metadata/name", "/metadata/uid"],
    container_reads: &[],
    check,
};

const COUNTS: [&str; 7] = [
    "parallelism",
    "completions",
    "activeDeadlineSeconds",
    "backoffLimit",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
    "ttlSecondsAfterFinished",
];

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    let Some(job) = workload.job_spec() else {
        return;
    };
    check_not_negative(job, &COUNTS, reply);
    check_manager(job.get("managedBy"), reply);
    labels::check(request, workload, reply);
    indexes::check(workload, job, reply);
    failure_policy::check(workload, job, reply);
    success_policy::check(job, reply);
}

pub fn is_indexed(job: Node) -> bool {
    job.get("completionMode").text() == "Indexed"
}

fn check_manager(manager: Node, reply: &mut Reply) {
    let is_path_byte =
        |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
    let is_valid = manager
        .text()
        .split_once('/')
        .is_some_and(|(domain, path)| {
            (DNS_SUBDOMAIN.accepts)(domain) && !path.is_empty() && path.bytes().all(is_path_byte)
        });
    if manager.exists() && (!is_valid || manager.text().len() > 63) {
        let message =
            "use a domain and a path, such as example.com/queue, in at most 63 characters";
        reply.deny("managed-by", manager, message);
    }
}
