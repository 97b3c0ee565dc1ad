//! Fills a bare Job at load. An example that makes that invalid would do the same to every workload.

use usher_sdk::prelude::*;
use usher_sdk::testing::Case;
use usher_workload_rules::WorkloadSpec;

use crate::Fill;

/// The policy, without the checks at load.
#[derive(Deserialize, JsonSchema)]
struct Unchecked {
    example: Fill,
}

impl Policy for Unchecked {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        Ok(self.example.declare(self.example.scope.needs()))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        self.example.evaluate(request, reply);
    }
}

/// The first fault in the result, as a JSON Pointer and a cause.
pub fn fault(fill: &Fill) -> Result<Option<(String, String)>, String> {
    // A Job takes the most fields. Its grace period leaves room for any hook.
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": {"template": {"spec": {
        "restartPolicy": "OnFailure", "terminationGracePeriodSeconds": i32::MAX, "containers": [{"name": "a", "image": "a"}],
    }}}});
    let example = json!({"metadata": fill.metadata, "podMetadata": fill.pod_metadata, "podSpec": fill.pod_spec, "containers": fill.containers});
    let mut filled = (Case::create(job).settings(json!({"example": example})))
        .try_run::<Unchecked>()?
        .object;
    usher_kubernetes::server::receive(&mut filled, "default");
    usher_kubernetes::server::generate(&mut filled, "a");
    let findings = Case::create(filled).try_run::<WorkloadSpec>()?.findings;
    let first = findings
        .into_iter()
        .find(|it| it.severity == usher_sdk::Severity::Violation);
    Ok(first.map(|it| (it.path.unwrap_or_default(), it.message)))
}
