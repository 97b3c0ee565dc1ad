//! The API server's two calls to the webhook.

use std::time::{Duration, Instant};

use serde_json::Value;
use usher_contract::Phase;
use usher_pipeline::{Pipeline, PolicyError, Request, RunOutcome, Verdict};

use crate::Subject;

/// The longest that an API server waits for a webhook.
pub(crate) const DEADLINE: Duration = Duration::from_secs(30);

impl Subject {
    /// Mutates, then validates the result. The verdict's object and patch have only the mutators' changes.
    pub async fn admit(&self, pipeline: &Pipeline) -> Verdict {
        let mut verdict = self.mutate(pipeline).await;
        let validation = self.validate(pipeline, verdict.object.as_ref()).await;
        verdict.findings.extend(validation.findings);
        verdict.annotations.extend(validation.annotations);
        verdict.runs.extend(validation.runs);
        verdict
    }

    /// Runs the mutators.
    pub async fn mutate(&self, pipeline: &Pipeline) -> Verdict {
        call(pipeline, Phase::Mutate, &self.request).await
    }

    /// Runs the validators on the `mutated` object, or else on the one that was sent.
    pub async fn validate(&self, pipeline: &Pipeline, mutated: Option<&Value>) -> Verdict {
        let mut object = self.after(mutated);
        if let Some(object) = &mut object {
            self.generate(object);
        }
        // By now a `generateName` has given it a name.
        let name = object
            .as_ref()
            .and_then(|it| Some(it["metadata"]["name"].as_str()?.to_owned()));
        let mut request = self
            .request
            .with_objects(object, self.request.old_object.clone());
        if request.name.is_empty() {
            request.name = name.unwrap_or_default();
        }
        call(pipeline, Phase::Validate, &request).await
    }

    /// What would be stored of the `mutated` object, or else of the one that
    /// was sent, less what the API server generates. None for a deletion.
    pub fn after(&self, mutated: Option<&Value>) -> Option<Value> {
        let Some(mut object) = mutated.cloned() else {
            return self.request.object().map(|object| object.into_owned());
        };
        self.prepare(&mut object);
        Some(object)
    }
}

/// A busy machine can make a sound policy late, so a timeout gets a second try.
async fn call(pipeline: &Pipeline, phase: Phase, request: &Request) -> Verdict {
    let run = || pipeline.run(phase, request, Instant::now() + DEADLINE, None);
    let verdict = run().await;
    let is_late =
        |outcome: &RunOutcome| matches!(outcome, RunOutcome::Failed(PolicyError::Timeout(_)));
    match verdict.runs.iter().any(|run| is_late(&run.outcome)) {
        true => run().await,
        false => verdict,
    }
}
