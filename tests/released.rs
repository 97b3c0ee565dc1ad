//! What policies of the released version depend on.

use sha2::{Digest, Sha256};
use usher_sdk::{Needs, Quantity, Workload, WorkloadKind};

/// A compiled policy is tied to this text. A change needs a new version of the world beside it.
#[test]
fn the_world_is_the_released_one() {
    let digest = Sha256::digest(include_bytes!("../wit/policy.wit"));
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(digest, "2a50d74dce5c6904825dd0abb835add6fbd52c44a3d91ac6603da6820dc96f65");
}

/// The SDK's enum is closed, so an author's `match` may have no other arm.
fn is_batch(workload: &Workload) -> bool {
    use WorkloadKind::*;
    match workload.kind() {
        Job | CronJob => true,
        Pod | ReplicationController | ReplicaSet | Deployment | StatefulSet | DaemonSet => false,
    }
}

#[test]
fn source_for_the_released_sdk_still_compiles_and_means_the_same() {
    let job = serde_json::json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {}}});
    let request = usher_sdk::testing::Case::create(job).request();
    assert!(is_batch(&request.workload().unwrap()));
    assert_eq!(WorkloadKind::CronJob.template_path(), "/spec/jobTemplate/spec/template");
    let needs = serde_json::to_value(Needs::workloads_of([WorkloadKind::Job])).unwrap();
    assert_eq!(needs["kinds"], serde_json::json!(["batch/Job"]));
    assert!(needs.get("customWorkloads").is_none());
    assert_eq!("1Ki".parse::<Quantity>().unwrap(), "1024".parse().unwrap());
}
