//! Reasons to let a violation through.

use serde_json::Value;
use usher_contract::{Finding, Severity};

use super::call::Caller;
use super::{carry_over, namespace, tolerance};
use crate::delegation::{self, Delegated};
use crate::{Exception, Existing, Mode, Policy, Request, halfway_to};

/// Why a violation does not deny.
pub(super) enum Waiver {
    /// Its reason, and its id if it is an Exception object.
    Exception(String, Option<String>),
    /// The stored object has it.
    Existing,
    /// This stored owner, as kind and name, has it.
    Inherited(String),
}

/// A finding, and what is known about letting it through.
pub(super) struct Judged {
    pub finding: Finding,
    pub waiver: Option<Waiver>,
    /// Why an exception that might have applied does not.
    pub lapsed: Option<String>,
}

impl Judged {
    pub fn new(finding: Finding) -> Self {
        Self {
            finding,
            waiver: None,
            lapsed: None,
        }
    }

    fn is_at(&self, field: &str) -> bool {
        self.finding
            .path
            .as_ref()
            .is_some_and(|it| it.ends_with(field))
    }

    pub fn stands(&self) -> bool {
        self.finding.severity == Severity::Violation && self.waiver.is_none()
    }
}

pub(super) fn standing(findings: &mut [Judged]) -> impl Iterator<Item = &mut Judged> {
    findings.iter_mut().filter(|judged| judged.stands())
}

/// Tries the cheapest reasons first, and each only while a violation stands.
pub(super) async fn judge(
    policy: &Policy,
    findings: Vec<Finding>,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> Vec<Judged> {
    let mut findings: Vec<_> = findings.into_iter().map(Judged::new).collect();
    apply_exceptions(policy, object, &mut findings, caller).await;
    // The rest cost an evaluation or a call to the API server, and only lift denials.
    let (Mode::Enforce, Some(object)) = (policy.spec().mode, object) else {
        return findings;
    };
    if policy.spec().existing == Existing::Strict {
        return findings;
    }
    if findings.iter().any(Judged::stands) {
        Box::pin(tolerance::apply(policy, object, &mut findings, caller)).await;
        Box::pin(carry_over::apply(policy, object, &mut findings, caller)).await;
    }
    // What a controller makes has been judged in its owner.
    if tolerance::may_differ_in_pods(policy, object, caller.request)
        && !(findings.iter().any(Judged::stands) || policy.trusts_controller(caller.request))
    {
        // A Policy that grants the node's network has granted the host ports that follow from it.
        let has_host_network = (findings.iter()).any(|it| {
            matches!(it.waiver, Some(Waiver::Exception(_, None))) && it.is_at("/hostNetwork")
        });
        let in_pods = Box::pin(tolerance::new_in_pods(policy, object, caller)).await;
        findings.extend(
            in_pods
                .into_iter()
                .filter(|it| !(has_host_network && it.is_at("/hostPort"))),
        );
    }
    findings
}

/// A Policy's own exceptions, and those that the request's namespace has for it.
pub(super) struct Exceptions<'p> {
    own: &'p [Exception],
    delegated: Vec<Delegated>,
}

impl<'p> Exceptions<'p> {
    pub async fn of(policy: &'p Policy, caller: &Caller<'_>) -> Self {
        let request = caller.request;
        // A Namespace is not its team's to change.
        let delegated = match policy.spec().delegation.is_none()
            || request.namespace.is_empty()
            || request.is_core("Namespace")
        {
            true => Vec::new(),
            false => {
                Box::pin(delegation::of(
                    policy,
                    &request.namespace,
                    &**caller.lookups,
                    halfway_to(caller.deadline),
                ))
                .await
            }
        };
        Self {
            own: &policy.spec().exceptions,
            delegated,
        }
    }

    /// Each that is allowed, with its id if it is an object.
    pub fn all(&self) -> Vec<(&Exception, Option<&str>)> {
        let delegated = self
            .delegated
            .iter()
            .filter_map(|it| Some((it.exception.as_ref().ok()?, Some(it.id.as_str()))));
        self.own
            .iter()
            .map(|it| (it, None))
            .chain(delegated)
            .collect()
    }
}

pub(super) async fn apply_exceptions(
    policy: &Policy,
    object: Option<&Value>,
    findings: &mut [Judged],
    caller: &Caller<'_>,
) {
    if !findings.iter().any(Judged::stands) {
        return;
    }
    let exceptions = Exceptions::of(policy, caller).await;
    for exception in exceptions.all() {
        apply_exception(exception, caller.request, object, findings, caller).await;
    }
    let mut refused = exceptions.delegated.iter();
    if let Some((id, why)) = refused.find_map(|it| Some((&it.id, it.exception.as_ref().err()?))) {
        for judged in standing(findings) {
            judged
                .lapsed
                .get_or_insert_with(|| format!("the Exception {id} does not count: {why}"));
        }
    }
}

/// Whether an exception from every rule keeps a mutator off the object.
pub(super) async fn is_exempt(
    policy: &Policy,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> bool {
    let exceptions = Exceptions::of(policy, caller).await;
    for (exception, _) in exceptions.all() {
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

pub(super) async fn apply_exception(
    (exception, id): (&Exception, Option<&str>),
    request: &Request,
    object: Option<&Value>,
    findings: &mut [Judged],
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
            Some(expiry) => {
                judged.lapsed = Some(format!(
                    "the exception {:?} expired {expiry}",
                    exception.reason
                ))
            }
            None => {
                judged.waiver = Some(Waiver::Exception(
                    exception.reason.clone(),
                    id.map(str::to_owned),
                ))
            }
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
