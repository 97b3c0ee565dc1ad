//! Runs one case.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use usher_dry_run::Subject;
use usher_kubernetes::workloads::built_in_kind;
use usher_loader::Loader;
use usher_pipeline::{Pipeline, RunOutcome, Verdict};

use super::case::Case;
use super::expect::{Expect, Observed, failures};
use super::target::Target;
use super::{Error, promises};
use crate::junit::Status;

/// A case, and what came of it.
pub struct Trial {
    pub file: PathBuf,
    pub line: u32,
    pub name: String,
    pub status: Status,
    /// Findings and logs.
    pub output: Vec<String>,
    /// The case as `--update` writes it, and where in the file it starts.
    pub revised: Option<(u32, Value)>,
}

impl Trial {
    /// One that has passed so far.
    pub fn new(file: &Path, line: u32, name: String) -> Self {
        Self {
            file: file.to_owned(),
            line,
            name,
            status: Status::Passed,
            output: Vec::new(),
            revised: None,
        }
    }
}

pub struct Runner {
    loader: Loader,
    target: Target,
    update: bool,
    /// The policies, and the settings that they were last loaded with.
    loaded: Option<(Option<Map<String, Value>>, Pipeline)>,
    workload_spec: Option<Pipeline>,
}

impl Runner {
    pub fn new(loader: Loader, target: Target, update: bool) -> Self {
        Self {
            loader,
            target,
            update,
            loaded: None,
            workload_spec: None,
        }
    }

    /// Fails only when no other case could run either.
    pub async fn run(&mut self, file: &Path, case: &Case) -> Result<Trial, Error> {
        let mut trial = Trial::new(file, case.span.line, case.name.clone());
        if case.expect.is_none() && !self.update {
            trial.status = Status::Broken("it has no `expect`; --update writes one".to_owned());
            return Ok(trial);
        }
        match self.pipeline(case).await {
            Ok(pipeline) => self.judge(&pipeline, case, &mut trial).await?,
            Err(error) if self.target.blames_settings(&error) => {
                let cause = error.to_string();
                let expected = case.expect.as_ref().and_then(|e| e.error.as_ref());
                let is_refusal = matches!(error, Error::Policies(_));
                if !(is_refusal && expected.is_some_and(|part| cause.contains(part))) {
                    trial.status = Status::Broken(cause);
                }
            }
            Err(error) => return Err(error),
        }
        Ok(trial)
    }

    async fn pipeline(&mut self, case: &Case) -> Result<Pipeline, Error> {
        let pipeline = match self.loaded.take() {
            Some((settings, pipeline)) if settings == case.settings => pipeline,
            _ => {
                self.target
                    .load(&self.loader, case.settings.as_ref())
                    .await?
            }
        };
        self.loaded = Some((case.settings.clone(), pipeline.clone()));
        Ok(pipeline.with_lookups(case.lookups()))
    }

    async fn judge(
        &mut self,
        pipeline: &Pipeline,
        case: &Case,
        trial: &mut Trial,
    ) -> Result<(), Error> {
        let nothing = Expect::default();
        let expect = case.expect.as_ref().unwrap_or(&nothing);
        let subject = case.subject();
        let (verdict, sent) = (
            subject.admit(pipeline).await,
            subject.after(None).unwrap_or_default(),
        );
        let seen = Observed {
            sent: &sent,
            verdict: &verdict,
        };
        let mut faults = expect.error_faults(&verdict);
        if failures(&verdict).next().is_none() {
            faults.extend(self.broken_promises(pipeline, &subject, &seen).await?);
        }
        let unmet = expect.faults(&seen);
        // What a faulty policy does must never become the expectation.
        if self.update && faults.is_empty() && (case.expect.is_none() || !unmet.is_empty()) {
            let mut document = case.written.clone();
            document["expect"] = expect.revised(&case.written["expect"], &seen);
            trial.revised = Some((case.span.start, document));
        } else {
            faults.extend(unmet);
        }
        if !faults.is_empty() {
            trial.status = Status::Failed(faults);
        }
        trial.output = output(&verdict);
        Ok(())
    }

    async fn broken_promises(
        &mut self,
        pipeline: &Pipeline,
        subject: &Subject,
        seen: &Observed<'_>,
    ) -> Result<Vec<String>, Error> {
        let mut faults =
            Vec::from_iter(promises::same_when_whole(&pipeline.unpruned(), subject, seen).await);
        faults.extend(promises::lists_its_rules(pipeline, seen));
        faults.extend(promises::idempotent(pipeline, subject, seen).await);
        if seen.verdict.object.is_some() && built_in_kind(seen.sent).is_some() {
            faults.extend(promises::stays_valid(self.workload_spec().await?, subject, seen).await);
        }
        Ok(faults)
    }

    /// Loaded on first use: a validator's cases never need it.
    async fn workload_spec(&mut self) -> Result<&Pipeline, Error> {
        let pipeline = match self.workload_spec.take() {
            Some(pipeline) => pipeline,
            None => {
                let target = Target::module("builtin:workload-spec");
                target.load(&self.loader, None).await?
            }
        };
        Ok(self.workload_spec.insert(pipeline))
    }
}

pub fn output(verdict: &Verdict) -> Vec<String> {
    let mut lines: Vec<_> = (verdict.findings.iter())
        .map(|finding| format!("{}: {finding}", finding.action.as_str()))
        .collect();
    for run in &verdict.runs {
        let policy = &run.policy;
        if let RunOutcome::Skipped(reason) = &run.outcome {
            lines.push(format!("{policy} did not run: {reason}"));
        }
        lines.extend(
            (run.logs.iter())
                .map(|line| format!("{policy} logged {}: {}", line.level.as_str(), line.message)),
        );
    }
    lines
}
