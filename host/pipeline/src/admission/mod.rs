//! One request on its way through the policies.

pub(crate) mod annotation;
mod call;
mod carry_over;
mod namespace;
mod owners;
mod report;
mod tolerance;
mod view;
mod waivers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use usher_contract::{Edit, Phase, pointer};

use self::call::Caller;
use self::waivers::Judged;
use crate::guards::exempt::{self, FinalizerRemoval};
use crate::guards::{edits, update};
use crate::{
    Action, ERROR_RULE, FieldChange, Lookups, Mode, Policy, PolicyError, Request, Run, RunOutcome,
    Share, Skip, Verdict, patch,
};

pub(crate) struct Admission<'a> {
    request: &'a Request,
    caller: Caller<'a>,
    /// Its `object` is the mutated object so far.
    verdict: Verdict,
    pub share: Option<Share<'a>>,
}

impl<'a> Admission<'a> {
    pub fn new(request: &'a Request, lookups: &'a Arc<dyn Lookups>, deadline: Instant) -> Self {
        Self {
            request,
            caller: Caller::new(request, lookups, deadline),
            verdict: Verdict::default(),
            share: None,
        }
    }

    fn object(&self) -> Option<&Value> {
        self.verdict.object.as_ref().or(self.request.needed_part())
    }

    /// The verdict with its patch.
    pub fn finish(mut self, annotate: bool) -> Verdict {
        if let (Some(before), Some(after)) = (self.request.needed_part(), &mut self.verdict.object)
        {
            self.verdict.patch = patch::diff(before, after);
            if annotate
                && !self.verdict.patch.is_empty()
                && annotation::record(self.request, &self.verdict.changes, after)
            {
                self.verdict.patch = patch::diff(before, after);
            }
        }
        if self.verdict.patch.is_empty() {
            self.verdict.object = None;
            self.verdict.changes.clear();
        }
        self.verdict
    }

    pub async fn run(&mut self, policies: &[Arc<Policy>], phase: Phase) {
        let removal = exempt::finalizer_removal(self.request, self.object());
        let exemption = if removal == Some(FinalizerRemoval::Alone) {
            Some(Skip::FinalizerRemoval)
        } else if phase == Phase::Mutate {
            exempt::from_mutation(self.request)
        } else {
            None
        };
        let policies = policies.iter().filter(|policy| policy.phase() == phase);
        for policy in policies.clone() {
            self.run_one(policy, exemption).await;
        }
        if !self.verdict.changes.is_empty() {
            for policy in policies.filter(|policy| policy.needs().reinvoked) {
                let known = self.verdict.findings.len();
                self.run_one(policy, exemption).await;
                let mut again = self.verdict.findings.split_off(known);
                again.retain(|finding| !self.verdict.findings.contains(finding));
                self.verdict.findings.extend(again);
            }
        }
        // A broken policy must not keep an object from being deleted.
        if removal.is_some() {
            let findings = self.verdict.findings.iter_mut();
            for failure in findings.filter(|finding| finding.rule == ERROR_RULE) {
                failure.action = failure.action.max(Action::Warn);
            }
        }
    }

    async fn run_one(&mut self, policy: &Policy, exemption: Option<Skip>) {
        let mut run = Run {
            policy: Arc::clone(policy.name()),
            phase: policy.phase(),
            outcome: RunOutcome::Passed,
            elapsed: Duration::ZERO,
            memory: 0,
            lookups: Vec::new(),
            logs: Vec::new(),
            withheld: Vec::new(),
        };
        let started = Instant::now();
        let result = match self.applies(policy, exemption).await {
            Ok(Ok(())) => self.evaluate(policy, &mut run).await,
            Ok(Err(skip)) => Ok(RunOutcome::Skipped(skip)),
            Err(error) => Err(error),
        };
        run.outcome = result.unwrap_or_else(|error| {
            self.verdict.findings.push(report::failure(policy, &error));
            RunOutcome::Failed(error)
        });
        run.elapsed = started.elapsed();
        self.verdict.runs.push(run);
    }

    async fn applies(
        &mut self,
        policy: &Policy,
        exemption: Option<Skip>,
    ) -> Result<Result<(), Skip>, PolicyError> {
        let matches = &policy.spec().matches;
        let local = (policy.wants(self.request))
            .and_then(|()| match matches.check(self.request, self.object()) {
                // The labels are the workload's, which has yet to be read.
                Err(Skip::Match("objectSelector"))
                    if view::scaled_kind(policy, self.request).is_some() =>
                {
                    Ok(())
                }
                checked => checked,
            })
            .and(exemption.map_or(Ok(()), Err));
        let (Ok(()), Some(selector)) = (local, &matches.namespace_selector) else {
            return Ok(local);
        };
        let selection = namespace::select(selector, &self.caller).await?;
        if selection.guessed {
            self.verdict
                .findings
                .push(report::unknown_namespace(policy, self.request));
        }
        Ok(selection
            .matches
            .then_some(())
            .ok_or(Skip::Match("namespaceSelector")))
    }

    async fn evaluate(
        &mut self,
        policy: &Policy,
        run: &mut Run,
    ) -> Result<RunOutcome, PolicyError> {
        let view = view::of(policy, self.object(), &self.caller).await?;
        let own_caller = view.as_ref().map(|request| self.caller.about(request));
        let caller = own_caller.as_ref().unwrap_or(&self.caller);
        let object = view.as_ref().map_or(self.object(), Request::needed_part);
        if let Some(request) = &view
            && let Err(skip) = policy.spec().matches.selects_object(request, object)
        {
            return Ok(RunOutcome::Skipped(skip));
        }
        if policy.phase() == Phase::Mutate && waivers::is_exempt(policy, object, caller).await {
            return Ok(RunOutcome::Skipped(Skip::Excepted));
        }
        if !caller.has_work_for(policy, object) {
            return Ok(RunOutcome::Passed);
        }
        let enter = |share: Share<'a>| share.enter(&policy.held).ok_or(PolicyError::Overloaded);
        let _place = self.share.map(enter).transpose()?;
        let evaluation = caller.call(policy, object).await;
        (run.logs, run.lookups, run.memory) =
            (evaluation.logs, evaluation.lookups, evaluation.memory);
        let outcome = evaluation.result?;

        let edited = self.edit(policy, outcome.edits, run)?;
        let (failures, findings): (Vec<_>, _) =
            (outcome.findings.into_iter()).partition(|finding| policy.is_failure(finding));
        let mut judged = waivers::judge(policy, findings, object, caller).await;
        // A waiver must not change what a failure does, so without a denial `onError` decides.
        if judged.iter().any(Judged::stands) {
            judged.extend(failures.into_iter().map(Judged::new));
        } else if !failures.is_empty() {
            let causes: Vec<_> = failures.into_iter().map(|it| it.message).collect();
            let findings = judged.into_iter().map(|it| report::judged(policy, it));
            self.verdict.findings.extend(findings);
            return Err(PolicyError::Reported(causes.join("; ")));
        }
        let mut findings: Vec<_> = judged
            .into_iter()
            .map(|j| report::judged(policy, j))
            .collect();
        let lenient = outcome.lenient.into_iter();
        findings.extend(lenient.map(|(finding, mode)| report::lenient(policy, finding, mode)));
        let annotations = outcome.annotations.into_iter();
        (self.verdict.annotations)
            .extend(annotations.map(|(key, text)| (format!("{}/{key}", policy.name()), text)));
        let mut mutated = false;
        match edited {
            Some((object, paths)) if policy.spec().mode == Mode::Enforce => {
                self.verdict.object = Some(object);
                self.verdict
                    .changes
                    .extend(paths.into_iter().map(|path| FieldChange {
                        policy: Arc::clone(policy.name()),
                        path,
                    }));
                mutated = true;
            }
            Some((_, paths)) => {
                findings.extend(
                    paths
                        .into_iter()
                        .map(|path| report::would_change(policy, path)),
                );
            }
            None => {}
        }
        let outcome = match findings.iter().map(|finding| finding.action).min() {
            Some(Action::Deny) => RunOutcome::Denied,
            _ if mutated => RunOutcome::Mutated,
            Some(_) => RunOutcome::Flagged,
            None => outcome.declined.map_or(RunOutcome::Passed, |it| {
                RunOutcome::Skipped(Skip::Declined(it))
            }),
        };
        // A policy that has its own rules for failing reports a failure as a finding.
        let failure = findings.iter().find(|finding| finding.rule == ERROR_RULE);
        let failure =
            failure.map(|it| RunOutcome::Failed(PolicyError::Reported(it.message.clone())));
        self.verdict.findings.extend(findings);
        Ok(failure.unwrap_or(outcome))
    }

    /// The edited object and the paths that changed, if the guards leave any.
    fn edit(
        &self,
        policy: &Policy,
        edits: Vec<Edit>,
        run: &mut Run,
    ) -> Result<Option<(Value, Vec<String>)>, PolicyError> {
        if edits.is_empty() {
            return Ok(None);
        }
        let before = self.object().ok_or_else(|| {
            PolicyError::MalformedReply("it has edits, but the request has no object".to_owned())
        })?;
        let changed = |after: &Value| -> Vec<String> {
            let patch = patch::diff(before, after);
            patch
                .iter()
                .map(|operation| operation.path().to_owned())
                .collect()
        };
        let mut after = edits::apply(self.request, policy, before, edits)?;
        let mut paths = changed(&after);
        if self.request.old_object.is_some() && !paths.is_empty() {
            update::restrain(self.request, policy, before, &mut after);
            run.withheld = std::mem::replace(&mut paths, changed(&after));
            (run.withheld).retain(|path| !paths.iter().any(|kept| pointer::is_within(kept, path)));
        }
        Ok((!paths.is_empty()).then_some((after, paths)))
    }
}
