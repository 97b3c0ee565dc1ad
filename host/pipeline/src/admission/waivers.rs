//! Reasons to let a violation through.

use serde_json::Value;
use usher_contract::{Finding, Severity};

use super::call::Caller;
use super::{carry_over, namespace, tolerance};
use crate::{Exception, Existing, Mode, Policy, Request};

/// Why a violation does not deny.
pub(super) enum Waiver<'p> {
    Exception(&'p Exception),
    /// The stored object has it.
    Existing,
    /// This stored owner, as kind and name, has it.
    Inherited(String),
}

/// A finding, and what is known about letting it through.
pub(super) struct Judged<'p> {
    pub finding: Finding,
    pub waiver: Option<Waiver<'p>>,
    /// An exception that would have applied, had it not expired.
    pub lapsed: Option<&'p Exception>,
}

impl Judged<'_> {
    pub fn new(finding: Finding) -> Self {
        Self {
            finding,
            waiver: None,
            lapsed: None,
        }
    }

    pub fn stands(&self) -> bool {
        self.finding.severity == Severity::Violation && self.waiver.is_none()
    }
}

pub(super) fn standing<'a, 'p>(
    findings: &'a mut [Judged<'p>],
) -> impl Iterator<Item = &'a mut Judged<'p>> {
    findings.iter_mut().filter(|judged| judged.stands())
}

/// Tries the cheapest reasons first, and each only while a violation stands.
pub(super) async fn judge<'p>(
    policy: &'p Policy,
    findings: Vec<Finding>,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> Vec<Judged<'p>> {
    let mut findings: Vec<_> = findings.into_iter().map(Judged::new).collect();
    apply_exceptions(policy, object, &mut findings, caller).await;
    // The rest cost an evaluation or a call to the API server, and only lift denials.
    let (Mode::Enforce, Some(object)) = (policy.spec().mode, object) else {
        return findings;
    };
    if policy.spec().existing == Existing::Strict {
        return findings;
    }
    let is_excepted = findings.iter().any(|judged| judged.waiver.is_some());
    if findings.iter().any(Judged::stands) {
        Box::pin(tolerance::apply(policy, object, &mut findings, caller)).await;
        Box::pin(carry_over::apply(policy, object, &mut findings, caller)).await;
    }
    // What a controller makes has been judged in its owner, and an exception covers what follows from it.
    if tolerance::may_differ_in_pods(policy, object, caller.request)
        && !(is_excepted
            || findings.iter().any(Judged::stands)
            || policy.trusts_controller(caller.request))
    {
        findings.extend(Box::pin(tolerance::new_in_pods(policy, object, caller)).await);
    }
    findings
}

pub(super) async fn apply_exceptions<'p>(
    policy: &'p Policy,
    object: Option<&Value>,
    findings: &mut [Judged<'p>],
    caller: &Caller<'_>,
) {
    for exception in &policy.spec().exceptions {
        apply_exception(exception, caller.request, object, findings, caller).await;
    }
}

/// Whether an exception from every rule keeps a mutator off the object.
pub(super) async fn is_exempt(
    policy: &Policy,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> bool {
    for exception in &policy.spec().exceptions {
        if exception.rules.is_empty()
            && exception.expired().is_none()
            && holds(exception, caller.request, object, caller).await
        {
            return true;
        }
    }
    false
}

async fn holds(
    exception: &Exception,
    request: &Request,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> bool {
    if exception.matches.check_strictly(request, object).is_err() {
        return false;
    }
    match &exception.matches.namespace_selector {
        Some(selector) => {
            (namespace::select(selector, caller).await).is_ok_and(|s| s.matches && !s.guessed)
        }
        None => true,
    }
}

pub(super) async fn apply_exception<'p>(
    exception: &'p Exception,
    request: &Request,
    object: Option<&Value>,
    findings: &mut [Judged<'p>],
    caller: &Caller<'_>,
) {
    let covered: Vec<_> = standing(findings)
        .filter(|j| exception.covers(&j.finding.rule))
        .collect();
    if covered.is_empty() || !holds(exception, request, object, caller).await {
        return;
    }
    for judged in covered {
        match exception.expired() {
            Some(_) => judged.lapsed = Some(exception),
            None => judged.waiver = Some(Waiver::Exception(exception)),
        }
    }
}

/// The violations that a policy finds. If it cannot judge the object, none are known.
pub(super) async fn violations(
    policy: &Policy,
    object: &Value,
    caller: &Caller<'_>,
) -> Vec<Finding> {
    let evaluation = caller.call(policy, Some(object)).await;
    let mut findings = evaluation.result.unwrap_or_default().findings;
    findings
        .retain(|finding| finding.severity == Severity::Violation && !policy.is_failure(finding));
    findings
}
