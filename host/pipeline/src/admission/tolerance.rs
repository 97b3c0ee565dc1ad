//! Lets an update keep the violations that the stored object has.

use std::collections::HashSet;

use serde_json::Value;
use usher_contract::{Finding, Operation, WorkloadKind};
use usher_kubernetes::controllers::default_as_pod;

use super::call::Caller;
use super::waivers::{Judged, Waiver, apply_exceptions, standing, violations};
use crate::guards::existing::{self, Pair};
use crate::{Policy, Request};

pub(super) async fn apply<'p>(
    policy: &'p Policy,
    object: &Value,
    findings: &mut Vec<Judged<'p>>,
    caller: &Caller<'_>,
) {
    let Some(old) = existing::baseline(caller.request, policy, object) else {
        return;
    };
    tolerate(policy, old, object, findings, caller).await;
    if !findings.iter().any(Judged::stands) {
        findings.extend(new_in_pods(policy, old, object, caller).await);
    }
}

async fn tolerate(
    policy: &Policy,
    old: &Value,
    object: &Value,
    findings: &mut [Judged<'_>],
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
        if growth.is_some_and(|growth| growth.is_none()) {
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

/// A tolerated workload's Pods may keep whatever its template yields. So a new
/// template must not yield a new violation, as a new port does under `hostNetwork`.
async fn new_in_pods<'p>(
    policy: &'p Policy,
    old: &Value,
    object: &Value,
    caller: &Caller<'_>,
) -> Vec<Judged<'p>> {
    let kind = caller.request.workload_kind();
    let Some(path) = (kind.filter(|kind| *kind != WorkloadKind::Pod))
        .map(WorkloadKind::template_path)
        .filter(|path| old.pointer(path) != object.pointer(path))
    else {
        return Vec::new();
    };
    let [old, object] = [old, object].map(|workload| {
        let mut workload = workload.clone();
        workload.pointer_mut(path).map(default_as_pod);
        workload
    });
    let request = caller.request.with_objects(None, Some(old.clone()));
    let caller = caller.about(&request).rechecking();
    let found = violations(policy, &object, &caller).await;
    let mut findings: Vec<_> = found.into_iter().map(Judged::new).collect();
    apply_exceptions(policy, Some(&object), &mut findings, &caller).await;
    tolerate(policy, &old, &object, &mut findings, &caller).await;
    findings.retain(Judged::stands);
    for judged in &mut findings {
        judged.finding.message +=
            " (in its Pods, once the API server has filled in their defaults)";
    }
    findings
}
