//! Lets an update keep the violations that the stored object has.

use std::collections::HashSet;

use serde_json::Value;
use usher_contract::{Finding, Operation};
use usher_kubernetes::controllers::default_as_pod;

use super::call::Caller;
use super::waivers::{Judged, Waiver, apply_exceptions, standing, violations};
use crate::guards::existing::{self, Pair};
use crate::{Policy, Request};

pub(super) async fn apply(
    policy: &Policy,
    object: &Value,
    findings: &mut [Judged],
    caller: &Caller<'_>,
) {
    if let Some(old) = existing::baseline(caller.request, policy, object) {
        tolerate(policy, old, object, findings, caller).await;
    }
}

async fn tolerate(
    policy: &Policy,
    old: &Value,
    object: &Value,
    findings: &mut [Judged],
    caller: &Caller<'_>,
) {
    let request = caller.request;
    let candidates: Vec<_> = standing(findings)
        .filter(|judged| existing::may_be_old(request, policy, &judged.finding))
        .collect();
    if candidates.is_empty() {
        return;
    }
    let known = stored_violations(policy, old, caller).await;
    let found: Vec<_> = candidates.iter().map(|judged| &judged.finding).collect();
    let growths = Pair::new(policy, request, old, object).recognise(&known, &found);
    for (judged, growth) in candidates.into_iter().zip(growths) {
        if growth.is_some_and(|growth| growth.is_empty()) {
            judged.waiver = Some(Waiver::Existing);
        }
    }
}

/// What is wrong with the stored object itself, as against what is being done to it.
async fn stored_violations(policy: &Policy, old: &Value, caller: &Caller<'_>) -> Vec<Finding> {
    let mut request = caller.request.with_objects(None, Some(old.clone()));
    let mut known = violations(policy, old, &caller.about(&request).rechecking()).await;
    // A module may not know of rechecks. Its rules on the old object or the
    // operation show themselves by finding nothing when the same object is created.
    let may_not_know = |finding: &Finding| policy.reads_of(&finding.rule).next().is_none();
    if known.iter().any(may_not_know) && policy.needs().operations.contains(&Operation::Create) {
        request = Request {
            operation: Operation::Create,
            sub_resource: String::new(),
            old_object: None,
            ..request
        };
        let created = violations(policy, old, &caller.about(&request).rechecking()).await;
        let created: HashSet<_> = created.iter().map(|it| (&it.rule, &it.path)).collect();
        known.retain(|it| !may_not_know(it) || created.contains(&(&it.rule, &it.path)));
    }
    known
}

/// A workload's Pods may keep whatever its template yields. So a new template must not
/// yield a new violation, as a port does under `hostNetwork`, or a limit as a request.
pub(super) async fn new_in_pods(
    policy: &Policy,
    object: &Value,
    caller: &Caller<'_>,
) -> Vec<Judged> {
    let request = caller.request;
    let Some(kind) = policy.workload_of(&request.kind) else {
        return Vec::new();
    };
    let path = kind.template_path();
    let object = with_pod_defaults(&request.whole(object), path);
    let old = request
        .old_object
        .as_ref()
        .map(|old| with_pod_defaults(old, path));
    let request = request.with_objects(None, old.clone());
    let caller = caller.about(&request).rechecking();
    let found = violations(policy, &object, &caller).await;
    let mut findings: Vec<_> = found.into_iter().map(Judged::new).collect();
    apply_exceptions(policy, Some(&object), &mut findings, &caller).await;
    if let Some(old) = &old {
        tolerate(policy, old, &object, &mut findings, &caller).await;
    }
    findings.retain(Judged::stands);
    for judged in &mut findings {
        judged.finding.message +=
            " (in its Pods, once the API server has filled in their defaults)";
    }
    findings
}

/// Whether the request brings a template whose Pods the policy would see differently.
pub(super) fn may_differ_in_pods(policy: &Policy, object: &Value, request: &Request) -> bool {
    let kind = policy
        .workload_of(&request.kind)
        .filter(|kind| !kind.is_pod());
    let Some(path) = kind.as_ref().map(|kind| kind.template_path()) else {
        return false;
    };
    let is_new = |template| {
        (request.old_object.as_ref()).is_none_or(|old| old.pointer(path) != Some(template))
    };
    !policy.pod_defaults.is_empty()
        && object.pointer(path).is_some_and(|template| {
            policy.pod_defaults.iter().any(|it| (it.applies)(template)) && is_new(template)
        })
}

/// The workload with the defaults of a Pod in the template at this path.
pub(super) fn with_pod_defaults(workload: &Value, template: &str) -> Value {
    let mut workload = workload.clone();
    workload.pointer_mut(template).map(default_as_pod);
    workload
}
