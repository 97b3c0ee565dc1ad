use usher_sdk::prelude::*;

/// Gives a workload a `team` label if it has none.
#[derive(Deserialize, JsonSchema)]
struct TeamLabel {
    /// The label's value, by default `unassigned`.
    team: Option<String>,
}

impl Policy for TeamLabel {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        Ok(Needs::workloads().writes(["/metadata/labels/team"]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let label = request.object().at("/metadata/labels/team");
        if !label.exists() {
            reply.set(label, self.team.as_deref().unwrap_or("unassigned"));
        }
    }
}

export!(TeamLabel);

#[cfg(test)]
mod tests {
    use super::*;
    use usher_sdk::testing::Case;

    #[test]
    fn other_labels_are_kept() {
        let metadata = json!({"name": "web", "labels": {"app": "web"}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
        let outcome = Case::create(pod).run::<TeamLabel>();
        let labels = &outcome.object["metadata"]["labels"];
        assert_eq!(*labels, json!({"app": "web", "team": "unassigned"}));
    }
}
