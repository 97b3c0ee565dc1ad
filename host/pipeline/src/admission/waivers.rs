//! Reasons to let a violation through.

use serde_json::Value;
use usher_contract::{Finding, Severity};

use super::call::Caller;
use super::{namespace, owners};
use crate::guards::existing::{self, OldViolations};
use crate::guards::lineage::Member;
use crate::{Exception, Mode, Policy, Request};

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
    pub fn stands(&self) -> bool {
        self.finding.severity == Severity::Violation && self.waiver.is_none()
    }
}

fn standing<'a, 'p>(findings: &'a mut [Judged<'p>]) -> impl Iterator<Item = &'a mut Judged<'p>> {
    findings.iter_mut().filter(|judged| judged.stands())
}

/// Tries the cheapest reasons first, and each only while a violation stands.
pub(super) async fn judge<'p>(
    policy: &'p Policy,
    findings: Vec<Finding>,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> Vec<Judged<'p>> {
    let unjudged = |finding| Judged {
        finding,
        waiver: None,
        lapsed: None,
    };
    let mut findings: Vec<_> = findings.into_iter().map(unjudged).collect();
    for exception in &policy.spec().exceptions {
        apply_exception(exception, caller.request, object, &mut findings, caller).await;
    }
    // The rest cost an evaluation or a call to the API server, and only lift denials.
    if let (Mode::Enforce, Some(object)) = (policy.spec().mode, object) {
        tolerate_existing(policy, object, &mut findings, caller).await;
        carry_over(policy, object, &mut findings, caller).await;
    }
    findings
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

async fn apply_exception<'p>(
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

/// If a stored object cannot be judged, none of its violations are known.
async fn violations(policy: &Policy, object: &Value, caller: &Caller<'_>) -> Vec<Finding> {
    let mut findings = caller
        .call(policy, Some(object))
        .await
        .result
        .unwrap_or_default()
        .findings;
    findings.retain(|finding| finding.severity == Severity::Violation);
    findings
}

async fn tolerate_existing(
    policy: &Policy,
    object: &Value,
    findings: &mut [Judged<'_>],
    caller: &Caller<'_>,
) {
    if findings.iter().any(Judged::stands)
        && let Some(old) = existing::baseline(caller.request, policy.spec().existing, object)
    {
        let known = violations(policy, old, &caller.rechecking()).await;
        let known = OldViolations::new(old, &known);
        for judged in standing(findings).filter(|judged| known.include(&judged.finding, object)) {
            judged.waiver = Some(Waiver::Existing);
        }
    }
}

async fn carry_over<'p>(
    policy: &'p Policy,
    object: &Value,
    findings: &mut [Judged<'p>],
    caller: &Caller<'_>,
) {
    let Some(kind) = caller
        .request
        .workload_kind()
        .filter(|_| findings.iter().any(Judged::stands))
    else {
        return;
    };
    let owners = owners::judged(policy, caller).await;
    let whole = owners.first().and_then(|_| caller.request.whole_object());
    let child = Member {
        kind,
        object: whole.as_ref().unwrap_or(object),
    };
    for owner in &owners {
        // Who stored the owner is not known. If they were excepted, it has the violation.
        for exception in policy
            .spec()
            .exceptions
            .iter()
            .filter(|e| !e.matches.names_requesters())
        {
            apply_exception(
                exception,
                &owner.request,
                Some(owner.member().object),
                findings,
                caller,
            )
            .await;
        }
    }
    for owner in &owners {
        if !findings.iter().any(Judged::stands) {
            return;
        }
        let stored = owner.member();
        let known = violations(policy, stored.object, &caller.about(&owner.request)).await;
        for judged in standing(findings) {
            if known
                .iter()
                .any(|from| child.inherits(&judged.finding, stored, from))
            {
                let name = format!("{} {}", owner.kind.name(), owner.request.name);
                judged.waiver = Some(Waiver::Inherited(name));
            }
        }
    }
}
