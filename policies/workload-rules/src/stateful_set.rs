//! What only a StatefulSet has: its Service, its order and its claims.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::pod::{Rule, check_claim_spec};
use crate::syntax::DNS_LABEL;

pub const TOPIC: Topic = Topic {
    reads: &[
        "/spec/serviceName",
        "/spec/podManagementPolicy",
        "/spec/persistentVolumeClaimRetentionPolicy",
        "/spec/volumeClaimTemplates",
    ],
    container_reads: &[],
    check,
};

const RULE: &str = "stateful-set";

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    if workload.kind() != WorkloadKind::StatefulSet {
        return;
    }
    let spec = workload.spec();
    let order = spec.get("podManagementPolicy");
    if !matches!(order.text(), "" | "OrderedReady" | "Parallel") {
        reply.deny(RULE, order, "use OrderedReady or Parallel");
    }
    for event in ["whenDeleted", "whenScaled"] {
        let retention = spec.get("persistentVolumeClaimRetentionPolicy").get(event);
        if !matches!(retention.text(), "" | "Retain" | "Delete") {
            reply.deny(RULE, retention, "use Retain or Delete");
        }
    }
    // These cannot change, and stored ones may be older than today's rules.
    if request.operation() == Operation::Create {
        let service = spec.get("serviceName");
        if !service.is_empty() {
            DNS_LABEL.check(RULE, "Service name", service, reply);
        }
        for claim in spec.get("volumeClaimTemplates").items() {
            DNS_LABEL.check(RULE, "volume name", claim.at("metadata/name"), reply);
            check_claim_spec(claim.get("spec"), &mut Rule { id: RULE, reply });
        }
    }
}
