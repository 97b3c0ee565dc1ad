//! Puts stored objects to the policies as if they were created now.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use usher_dry_run::Subject;
use usher_pipeline::{Finding, Lookups, Pipeline};

use crate::objects::Family;
use crate::rows::{Rollup, Row};

/// A set of policies, ready to audit with.
#[derive(Clone)]
pub struct Judge {
    pub(crate) pipeline: Pipeline,
    rests: bool,
}

impl Judge {
    /// These policies, looking here.
    pub fn new(pipeline: &Pipeline, lookups: Arc<dyn Lookups>) -> Self {
        let pipeline = pipeline.clone().annotating(false);
        Self {
            pipeline: pipeline.with_lookups(lookups),
            rests: false,
        }
    }

    /// Rests after each object for three times as long as it took.
    pub(crate) fn resting(self) -> Self {
        Self {
            rests: true,
            ..self
        }
    }

    pub(crate) fn looking_in(&self, lookups: Arc<dyn Lookups>) -> Self {
        Self::new(&self.pipeline, lookups)
    }

    /// What the validators say of a family as it is stored.
    pub async fn audit(&self, family: &Family<'_>) -> Vec<Row> {
        let mut rollup = Rollup::new(family.top(), self.pipeline.workloads());
        for member in family.members() {
            let started = Instant::now();
            let created = Subject::recreating(member.object.clone());
            let mut findings = created.validate(&self.pipeline, None).await.findings;
            if let Some(debugging) = created.debugging(&member.object) {
                let mut more = debugging.validate(&self.pipeline, None).await.findings;
                more.retain(|finding| !findings.contains(finding));
                findings.extend(more);
            }
            rollup.add(member.object, findings);
            if self.rests {
                tokio::time::sleep(started.elapsed() * 3).await;
            }
        }
        rollup.into_rows()
    }

    /// Both phases: the object as the mutators leave it, and every finding.
    pub(crate) async fn admit(&self, subject: &Subject) -> (Value, Vec<Finding>) {
        let verdict = subject.admit(&self.pipeline).await;
        let object = verdict.object.or_else(|| subject.after(None));
        (object.unwrap_or_default(), verdict.findings)
    }
}
