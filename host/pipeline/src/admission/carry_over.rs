//! Extends a workload's exceptions and old violations to what its controller makes.

use serde_json::{Map, Value, json};
use usher_contract::{Finding, pointer};
use usher_kubernetes::workloads::WorkloadType;
use usher_kubernetes::{controllers, defaults};

use super::call::Caller;
use super::owners::{self, Owner};
use super::tolerance;
use super::waivers::{Exceptions, Judged, Waiver, apply_exception, standing, violations};
use crate::Policy;
use crate::guards::existing::Pair;
use crate::guards::reads::Addition;

/// Each thing that a webhook added costs four evaluations.
const MAX_ADDITIONS: usize = 100;

pub(super) async fn apply(
    policy: &Policy,
    object: &Value,
    findings: &mut [Judged],
    caller: &Caller<'_>,
) {
    let kind = policy.workload_of(&caller.request.kind);
    let Some(kind) = kind.filter(|_| findings.iter().any(Judged::stands)) else {
        return;
    };
    let owners = owners::judged(policy, caller).await;
    if owners.is_empty() {
        return;
    }
    // Who stored an owner is not known. If they were excepted, it has the violation.
    let exceptions = Exceptions::of(policy, caller).await;
    for exception in exceptions.all() {
        if exception.0.matches.names_requesters() {
            continue;
        }
        for owner in &owners {
            let stored = Some(owner.object());
            apply_exception(exception, &owner.request, stored, findings, caller).await;
        }
    }
    // The object may have been read only in part, or before its last defaults.
    let mut child = caller.request.whole(object).into_owned();
    match kind.is_pod() {
        true => controllers::default_as_pod(&mut child),
        false => defaults::apply(&mut child),
    }
    for owner in owners {
        if findings.iter().any(Judged::stands) {
            inherit(policy, owner, (&kind, &child), findings, caller).await;
        }
    }
}

async fn inherit(
    policy: &Policy,
    owner: &Owner,
    (kind, child): (&WorkloadType, &Value),
    findings: &mut [Judged],
    caller: &Caller<'_>,
) {
    // A workload that breaks no rule has nothing to pass on. Otherwise what is
    // wrong only in a Pod could be slipped in through any template.
    let owners_caller = caller.about(&owner.request);
    let mut broken = violations(policy, owner.object(), &owners_caller).await;
    if broken.is_empty() {
        let defaulted = tolerance::with_pod_defaults(owner.object(), owner.kind.template_path());
        broken = violations(policy, &defaulted, &owners_caller).await;
    }
    let expected = controllers::expected_child((&owner.kind, owner.object()), (kind, child));
    let Some(mut expected) = expected.filter(|_| !broken.is_empty()) else {
        return;
    };
    // For the same reason, a rule counts only if it fires on the owner's kind.
    let is_broken = |broken: &[Finding], judged: &Judged| {
        broken.iter().any(|own| own.rule == judged.finding.rule)
    };
    if standing(findings).any(|judged| !is_broken(&broken, judged)) {
        let yielded = with_template(owner, expected.pointer(kind.template_path()));
        broken.extend(violations(policy, &yielded, &owners_caller).await);
    }
    broken.sort_by(|a, b| a.rule.cmp(&b.rule));
    broken.dedup_by(|a, b| a.rule == b.rule);
    let candidates: Vec<_> = standing(findings)
        .filter(|judged| is_broken(&broken, judged))
        .collect();
    if candidates.is_empty() {
        return;
    }
    // Only now, so that a digest excuses no rule that the owner keeps.
    controllers::copy_digests(&mut expected, child);
    let known = violations(policy, &expected, caller).await;
    let found: Vec<_> = candidates.iter().map(|judged| &judged.finding).collect();
    let growths = Pair::new(policy, caller.request, &expected, child).recognise(&known, &found);
    let mut injected = Injected::default();
    for (judged, growth) in candidates.into_iter().zip(growths) {
        let Some(growth) = growth else {
            continue;
        };
        let rule = &judged.finding.rule;
        if !(injected.break_rule(policy, rule, child, &growth, caller)).await {
            let name = format!("{} {}", owner.kind.name(), owner.request.name);
            judged.waiver = Some(Waiver::Inherited(name));
        }
    }
}

/// The owner, with its template as it ends up in the child.
fn with_template(owner: &Owner, template: Option<&Value>) -> Value {
    let mut object = owner.object().clone();
    if let Some((own, template)) = object.pointer_mut(owner.kind.template_path()).zip(template) {
        let (metadata, spec) = (&template["metadata"], &template["spec"]);
        let metadata =
            json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        *own = json!({"metadata": metadata, "spec": spec});
    }
    object
}

/// The rules that a webhook's additions break, by the path of each.
#[derive(Default)]
struct Injected(Vec<(String, Vec<String>)>);

impl Injected {
    /// Whether any of these additions breaks the rule by itself. A finding that
    /// covers the template's part too cannot say, so the policy is asked about each alone.
    async fn break_rule(
        &mut self,
        policy: &Policy,
        rule: &str,
        child: &Value,
        additions: &[Addition],
        caller: &Caller<'_>,
    ) -> bool {
        for addition in additions {
            if self.0.iter().all(|(path, _)| *path != addition.path) {
                if self.0.len() == MAX_ADDITIONS {
                    return true;
                }
                let rules = rules_broken_by(policy, child, addition, caller).await;
                self.0.push((addition.path.clone(), rules));
            }
        }
        let is_read = |path: &String| additions.iter().any(|addition| addition.path == *path);
        (self.0.iter()).any(|(path, rules)| is_read(path) && rules.iter().any(|own| own == rule))
    }
}

/// The rules that have more findings with the addition than without it. That is
/// tried in the object and in a bare one, since the object's own violation can hide another.
async fn rules_broken_by(
    policy: &Policy,
    child: &Value,
    addition: &Addition,
    caller: &Caller<'_>,
) -> Vec<String> {
    let path: Vec<String> = pointer::segments(&addition.path).map(Into::into).collect();
    let mut rules = Vec::new();
    for is_bare in [false, true] {
        let with = |value| narrowed(child, &path, value, is_bare);
        let mut without = violations(policy, &with(&addition.nothing), caller).await;
        for finding in violations(policy, &with(&addition.added), caller).await {
            match without.iter().rposition(|other| other.rule == finding.rule) {
                Some(at) => drop(without.swap_remove(at)),
                None => rules.push(finding.rule),
            }
        }
    }
    rules
}

/// The value with `end` at a path, and no other item in the lists on the way.
/// A bare one keeps only what names each map on the way, and its lists emptied.
fn narrowed(value: &Value, path: &[String], end: &Value, is_bare: bool) -> Value {
    let [first, rest @ ..] = path else {
        return end.clone();
    };
    if let Some(item) = pointer::index(first).and_then(|index| value.get(index)) {
        return json!([narrowed(item, rest, end, is_bare)]);
    }
    let kept = |(key, member): (&String, &Value)| {
        let names = matches!(&**key, "apiVersion" | "kind" | "metadata" | "name");
        match !is_bare || names {
            true => Some((key.clone(), member.clone())),
            false => member.is_array().then(|| (key.clone(), json!([]))),
        }
    };
    let mut map: Map<_, _> = value
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(kept)
        .collect();
    map.insert(first.clone(), narrowed(&value[first], rest, end, is_bare));
    map.into()
}
