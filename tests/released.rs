//! What policies of the released version depend on.

use sha2::{Digest, Sha256};
use usher_sdk::WorkloadKind;
use usher_sdk::prelude::*;
use usher_sdk::testing::Case;

/// A compiled policy is tied to this text. A change needs a new version of the world beside it.
#[test]
fn the_world_is_the_released_one() {
    let digest = Sha256::digest(include_bytes!("../wit/policy.wit"));
    assert_eq!(
        format!("{digest:x}"),
        "2a50d74dce5c6904825dd0abb835add6fbd52c44a3d91ac6603da6820dc96f65"
    );
}

/// Written against the released SDK, whose kinds an author could match with no other arm.
#[derive(Deserialize, JsonSchema)]
struct NoBatch {}

impl Policy for NoBatch {
    fn configure(&mut self) -> Result<Needs, String> {
        Ok(Needs::workloads().reads_containers(["image"]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        use WorkloadKind::*;
        match request.workload().map(|workload| workload.kind()) {
            Some(Job | CronJob) => {
                for container in request.containers() {
                    reply.deny("batch", container.get("image"), "no batch work");
                }
            }
            Some(Pod | ReplicationController | ReplicaSet) => {}
            Some(Deployment | StatefulSet | DaemonSet) | None => {}
        }
    }
}

#[test]
fn source_for_the_released_sdk_still_compiles_and_means_the_same() {
    let judge = |api_version: &str, kind: &str| {
        let spec = json!({"template": {"spec": {"containers": [{"image": "app"}]}}});
        let object = json!({"apiVersion": api_version, "kind": kind, "spec": spec});
        Case::create(object).run::<NoBatch>()
    };
    assert_eq!(judge("batch/v1", "Job").violations(), ["batch"]);
    assert!(judge("apps/v1", "Deployment").violations().is_empty());
}
