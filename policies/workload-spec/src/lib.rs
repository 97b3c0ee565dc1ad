//! The API server's validation of workloads, one topic a module.

mod change;
mod counts;
mod cron_job;
mod immutable;
mod job;
mod labels;
mod metadata;
mod names;
mod pod;
mod restart_policy;
mod selector;
mod stateful_set;
mod strategy;
mod syntax;

use usher_sdk::prelude::*;

/// Refuses workloads that the API server would refuse, and reports every fault
/// at once.
///
/// It earns its keep in `usher check`. In a cluster the API server validates
/// first, so this policy only sees what has passed. It has no settings.
/// It follows Kubernetes 1.34, and allows what depends on a feature gate.
///
/// | Rule | Requires |
/// |---|---|
/// | `name` | A `name` or `generateName` that is valid for the kind. |
/// | `namespace` | A valid namespace name. |
/// | `label` | Valid label keys and values, on the workload and its template. |
/// | `annotation` | Valid annotation keys, and at most 256 KiB of annotations. |
/// | `finalizer` | Finalizers with a prefix, and no new one during deletion. |
/// | `owner` | Complete owner references, with at most one controller. |
/// | `selector` | A well-formed selector where one is needed, and none where Kubernetes makes its own. |
/// | `selector-mismatch` | A selector that selects the template's labels. |
/// | `count` | No negative replicas, limits or seconds, and a progress deadline after `minReadySeconds`. |
/// | `strategy` | An update strategy that the kind has, and that can make progress. |
/// | `stateful-set` | A valid Service name, Pod order, claim retention and claim templates. |
/// | `completion-mode` | `Indexed` with `completions` wherever indexes are used, within their limits. |
/// | `pod-failure-policy` | Well-formed failure rules, and a `podReplacementPolicy` that suits them. |
/// | `success-policy` | Success rules that the Job's indexes can meet. |
/// | `managed-by` | A `managedBy` such as `example.com/queue`. |
/// | `schedule` | Five cron fields or a descriptor such as `@daily`, with no `TZ`. |
/// | `time-zone` | A `timeZone` in an area of the IANA database. The place is not looked up. |
/// | `concurrency-policy` | `Allow`, `Forbid` or `Replace`. |
/// | `immutable` | An update that leaves alone what cannot change, such as a selector or a Job's template. |
/// | `containers` | At least one container, and no ephemeral one before the Pod exists. |
/// | `container-name` | Container names that are valid, and unique in the pod. |
/// | `image` | An image for each container. |
/// | `port-name` | Port names that are valid, and unique in their container. |
/// | `port-number` | Port numbers from 1 to 65535. |
/// | `port-protocol` | `TCP`, `UDP` or `SCTP`. |
/// | `host-port` | Host ports that do not clash, and that equal the container's port under `hostNetwork`. |
/// | `restart-policy` | A `restartPolicy` that the kind supports. |
#[derive(Deserialize, JsonSchema)]
struct WorkloadSpec {}

/// One area of validation.
struct Topic {
    /// What it reads of the workload.
    reads: &'static [&'static str],
    /// What it reads of each container.
    container_reads: &'static [&'static str],
    check: fn(&Request, Workload, &mut Reply),
}

const TOPICS: [Topic; 12] = [
    names::TOPIC,
    labels::TOPIC,
    metadata::TOPIC,
    selector::TOPIC,
    counts::TOPIC,
    strategy::TOPIC,
    stateful_set::TOPIC,
    job::TOPIC,
    cron_job::TOPIC,
    pod::TOPIC,
    restart_policy::TOPIC,
    immutable::TOPIC,
];

impl Policy for WorkloadSpec {
    fn configure(&mut self) -> Result<Needs, String> {
        Ok(TOPICS.iter().fold(Needs::workloads(), |needs, topic| {
            (needs.reads(topic.reads.iter().copied())).reads_containers(topic.container_reads)
        }))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        if let Some(workload) = request.workload() {
            for topic in &TOPICS {
                (topic.check)(request, workload, reply);
            }
        }
    }
}

export!(WorkloadSpec);
