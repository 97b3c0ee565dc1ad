//! The API server's validation of workloads, one topic a module.

mod counts;
mod cron_job;
mod gates;
mod immutable;
mod job;
mod labels;
mod metadata;
mod names;
mod others;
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
/// first, so this policy only sees what has passed. It follows Kubernetes 1.34,
/// and allows what depends on a feature gate.
///
/// `usher check` also runs it as `object-metadata` and `object-spec`, for the
/// kinds that are not workloads. The first has the first six rules. The second
/// has `immutable` and one for each kind: `service`, `ingress`, `config-map`,
/// `secret`, `claim`, `autoscaler`, `disruption-budget`, `network-policy`,
/// `rbac`, `namespace`, `limit-range` and `quota`.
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
/// | `count` | No negative replicas, limits or seconds, a progress deadline after `minReadySeconds`, and no `activeDeadlineSeconds` on Pods that must keep running. |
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
/// | `container` | Known pull, message, restart and resize policies. |
/// | `ephemeral-container` | No ports, probes, hooks, resources or sub-paths, and a target that exists. |
/// | `env` | Named variables, each with one well-formed source. |
/// | `resources` | Known resources, requests within limits, and containers within the pod's own. |
/// | `resource-claim` | Well-formed claims, and containers that use only those. |
/// | `probe` | One valid action and valid timings. Of init containers, only sidecars have probes. |
/// | `lifecycle` | One valid action a hook, and no sleep beyond the grace period. |
/// | `volume` | Unique names, each with at most one source and what that source needs. |
/// | `mount` | Mounts and devices that name a volume, at paths of their own. |
/// | `security-context` | Valid user and group ids, and privileges that agree with each other. |
/// | `security-profile` | Well-formed seccomp and AppArmor profiles, and annotations that agree with them. |
/// | `sysctl` | Valid, unique names, outside the namespaces shared with the node. |
/// | `host-namespace` | Nothing that conflicts with `hostPID` or `hostUsers: false`. |
/// | `os` | Only fields that the pod's `os` has, and valid Windows options. |
/// | `dns` | A valid DNS policy, configuration, hostname and host aliases. |
/// | `toleration` | Valid keys, operators, values and effects. |
/// | `node-selector` | Valid labels in `nodeSelector`. |
/// | `affinity` | Well-formed terms, and weights from 1 to 100. |
/// | `topology-spread` | Well-formed, distinct constraints. |
/// | `gate` | Valid readiness and scheduling gates, and no node for a gated Pod. |
/// | `pod-field` | Valid names of the account, node and classes, a preemption policy, and a positive deadline. |
/// | `pod-annotation` | Valid values for the pod annotations that Kubernetes reads. |
/// | `pod-update` | An update of a Pod that only changes images, shortens the deadline, adds tolerations, lifts gates or narrows a gated Pod's nodes. |
#[derive(Deserialize, JsonSchema)]
pub struct WorkloadSpec {
    /// What to judge: `workloads`, the `metadata` of all other kinds, or the `specs` of the common ones.
    #[serde(default)]
    objects: Objects,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Objects {
    #[default]
    Workloads,
    Metadata,
    Specs,
}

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

const RULES: [&str; 50] = [
    "name",
    "namespace",
    "label",
    "annotation",
    "finalizer",
    "owner",
    "selector",
    "selector-mismatch",
    "count",
    "strategy",
    "stateful-set",
    "completion-mode",
    "pod-failure-policy",
    "success-policy",
    "managed-by",
    "schedule",
    "time-zone",
    "concurrency-policy",
    "immutable",
    "containers",
    "container-name",
    "image",
    "port-name",
    "port-number",
    "port-protocol",
    "host-port",
    "restart-policy",
    "container",
    "ephemeral-container",
    "env",
    "resources",
    "resource-claim",
    "probe",
    "lifecycle",
    "volume",
    "mount",
    "security-context",
    "security-profile",
    "sysctl",
    "host-namespace",
    "os",
    "dns",
    "toleration",
    "node-selector",
    "affinity",
    "topology-spread",
    "gate",
    "pod-field",
    "pod-annotation",
    "pod-update",
];

impl Policy for WorkloadSpec {
    fn configure(&mut self) -> Result<Needs, String> {
        let declare = |needs: Needs, topic: &Topic| {
            (needs.reads(topic.reads.iter().copied())).reads_containers(topic.container_reads)
        };
        Ok(match self.objects {
            Objects::Workloads => TOPICS
                .iter()
                .fold(Needs::workloads_of(WorkloadKind::ALL).rules(RULES), declare),
            Objects::Metadata => others::metadata::needs().rules(RULES.into_iter().take(6)),
            Objects::Specs => others::needs(),
        })
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        match (self.objects, request.workload()) {
            (Objects::Workloads, Some(workload)) => TOPICS
                .iter()
                .for_each(|topic| (topic.check)(request, workload, reply)),
            (Objects::Workloads, None) => {}
            (Objects::Metadata, _) => others::metadata::check(request, reply),
            (Objects::Specs, _) => others::check(request, reply),
        }
        gates::forgive(request, reply);
    }
}
