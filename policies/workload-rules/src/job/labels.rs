//! The selector and labels that Kubernetes makes for a Job.

use usher_sdk::prelude::*;

use crate::selector::expression_matches;

const UID_LABELS: [&str; 2] = ["batch.kubernetes.io/controller-uid", "controller-uid"];
const NAME_LABELS: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];

const NOT_GENERATED: &str =
    "Kubernetes makes a Job's selector: remove it, or set manualSelector: true";

pub fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    if workload.kind() != WorkloadKind::Job || workload.spec().get("manualSelector").is_true() {
        return;
    }
    // An update need not repeat the uid.
    let identity = request.old_workload().unwrap_or(workload).metadata();
    // No label can hold a line break, so none equals what the server has yet to choose.
    let chosen = |key| {
        Some(identity.get(key).text())
            .filter(|text| !text.is_empty())
            .unwrap_or("\n")
    };
    let generated = |key: &str| {
        (UID_LABELS.contains(&key).then(|| chosen("uid")))
            .or_else(|| NAME_LABELS.contains(&key).then(|| chosen("name")))
    };
    for (key, value) in workload.template().at("metadata/labels").entries() {
        if generated(key).is_some_and(|wanted| wanted != value.text()) {
            let message = "remove this label: Kubernetes sets it to the Job's own name or uid";
            reply.deny("label", value, message);
        }
    }
    let selector = workload.spec().get("selector");
    let mut labels = selector.get("matchLabels").entries();
    let mut expressions = selector.get("matchExpressions").items();
    let is_met = |expression: Node| {
        expression_matches(expression, generated(expression.get("key").text())) == Ok(true)
    };
    if labels.any(|(key, value)| generated(key) != Some(value.text())) || !expressions.all(is_met) {
        reply.deny("selector", selector, NOT_GENERATED);
    }
}
