//! Fills a bare Job at load. An example that makes that invalid would do the same to every workload.

use std::collections::BTreeSet;

use serde_json::Map;
use usher_sdk::prelude::*;
use usher_sdk::testing::Case;
use usher_workload_rules::WorkloadSpec;

use crate::Fill;
use crate::filling::text;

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
    let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": {"template": {"spec": {
        "restartPolicy": "OnFailure", "terminationGracePeriodSeconds": i32::MAX, "containers": [{"name": "a", "image": "a"}],
    }}}});
    // A mount is left out unless it has a volume.
    let names = |part: &Map<String, Value>, list: &str| {
        let items = part
            .get(list)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        BTreeSet::from_iter(items.map(|it| text(&it["name"]).to_owned()))
    };
    let lacking = &names(&fill.containers, "volumeMounts") - &names(&fill.pod_spec, "volumes");
    job["spec"]["template"]["spec"]["volumes"] = lacking
        .iter()
        .map(|name| json!({"name": name, "emptyDir": {}}))
        .collect();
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
