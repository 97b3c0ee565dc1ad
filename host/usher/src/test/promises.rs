//! What every policy must do, whatever its case expects. The pipeline itself
//! holds a policy to its declared writes.

use serde_json::{Value, json};
use usher_dry_run::Subject;
use usher_pipeline::{Action, Finding, HOST_RULES, Pipeline, Verdict};

use super::expect::{Observed, failures};
use super::part::diff;

/// The answer must not depend on fields that the policy did not declare.
pub async fn same_when_whole(
    unpruned: &Pipeline,
    subject: &Subject,
    seen: &Observed<'_>,
) -> Option<String> {
    let answer = |verdict: &Verdict| {
        let findings: Vec<_> = verdict.findings.iter().map(ToString::to_string).collect();
        json!({"allowed": verdict.allowed(), "findings": findings, "patch": verdict.patch})
    };
    let (pruned, whole) = (answer(seen.verdict), answer(&subject.admit(unpruned).await));
    let headline = "the answer differs on the whole object: declare all that the policy reads (- pruned, + whole)";
    (pruned != whole).then(|| diff(headline, &pruned, &whole))
}

/// A policy that lists its rules must list all, or a sound exception would be reported as a mistake.
pub fn lists_its_rules(pipeline: &Pipeline, seen: &Observed<'_>) -> Option<String> {
    let is_unlisted = |finding: &&Finding| {
        let policy = (pipeline.policies().iter()).find(|it| *it.name() == finding.policy);
        let rules = policy.map_or(&[][..], |policy| &policy.needs().rules);
        !rules.is_empty()
            && !HOST_RULES.contains(&finding.rule.as_str())
            && rules.iter().all(|rule| rule.id != finding.rule)
    };
    let rule = &seen.verdict.findings.iter().find(is_unlisted)?.rule;
    Some(format!(
        "it reported the rule {rule:?}, which its needs do not list"
    ))
}

/// The API server may call a webhook again with its own result, and another uid.
pub async fn idempotent(
    pipeline: &Pipeline,
    subject: &Subject,
    seen: &Observed<'_>,
) -> Option<String> {
    let second = subject.resent(seen.verdict.object.clone());
    let (again, result) = (
        second.admit(pipeline).await,
        second.after(None).unwrap_or_default(),
    );
    if let Some((policy, error)) = failures(&again).next() {
        return Some(format!(
            "not idempotent: {policy} failed on a second pass: {error}"
        ));
    }
    if let Some(object) = again.object.as_ref().filter(|_| !again.patch.is_empty()) {
        let headline = "not idempotent: a second pass changed the object (- first, + second)";
        return Some(diff(headline, &result, object));
    }
    let denial = again.findings_to(Action::Deny).next()?;
    (seen.verdict.allowed()).then(|| format!("not idempotent: a second pass was denied: {denial}"))
}

/// A workload that `workload-spec` accepts must still be accepted once mutated.
pub async fn stays_valid(
    workload_spec: &Pipeline,
    subject: &Subject,
    seen: &Observed<'_>,
) -> Option<String> {
    let validate = async |object: &Value| subject.validate(workload_spec, Some(object)).await;
    let before = validate(seen.sent).await;
    if let Some((_, error)) = failures(&before).next() {
        return Some(format!(
            "could not tell whether the workload is valid: {error}"
        ));
    }
    if !before.allowed() {
        return None;
    }
    let after = validate(seen.result()).await;
    let denials = after.findings_to(Action::Deny);
    let denials: String = denials.map(|denial| format!("\n  {denial}")).collect();
    (!after.allowed()).then(|| format!("the mutation made a valid workload invalid{denials}"))
}
