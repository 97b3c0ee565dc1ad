//! The selector, and whether it selects the template.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::labels::check_labels;
use crate::syntax::{LABEL_VALUE, QUALIFIED_NAME, quoted};

pub const TOPIC: Topic = Topic {
    reads: &[
        "/spec/selector",
        "/spec/manualSelector",
        "/spec/jobTemplate/spec/selector",
        "/spec/jobTemplate/spec/manualSelector",
        "template:/metadata/labels",
    ],
    container_reads: &[],
    check,
};

const REQUIRED: &str = "add a selector that matches the template's labels";

fn check(_: &Request, workload: Workload, reply: &mut Reply) {
    let selector = workload.spec().get("selector");
    let labels = workload.template().at("metadata/labels");
    let is_manual = workload.spec().get("manualSelector").is_true();
    match workload.kind() {
        WorkloadKind::Pod => {}
        WorkloadKind::CronJob => check_absent(workload.spec().at("jobTemplate/spec"), reply),
        // The job module checks a generated one.
        WorkloadKind::Job if !is_manual => {}
        WorkloadKind::Job if selector.exists() => check_selects(selector, labels, reply),
        // An empty one defaults to the template's labels.
        WorkloadKind::ReplicationController if selector.is_empty() && labels.is_empty() => {
            reply.deny(
                "selector",
                selector,
                "add a selector, or labels to the template",
            );
        }
        WorkloadKind::ReplicationController => check_match_labels(selector, labels, reply),
        _ if is_empty(selector) => reply.deny("selector", selector, REQUIRED),
        _ => check_selects(selector, labels, reply),
    }
}

fn is_empty(selector: Node) -> bool {
    selector.get("matchLabels").is_empty() && selector.get("matchExpressions").is_empty()
}

fn check_absent(job: Node, reply: &mut Reply) {
    let message = "remove this: each Job of a CronJob gets a selector of its own";
    if job.get("selector").exists() {
        reply.deny("selector", job.get("selector"), message);
    }
    if job.get("manualSelector").is_true() {
        reply.deny("selector", job.get("manualSelector"), message);
    }
}

fn check_selects(selector: Node, labels: Node, reply: &mut Reply) {
    check_match_labels(selector.get("matchLabels"), labels, reply);
    for expression in selector.get("matchExpressions").items() {
        check_expression(expression, labels, reply);
    }
}

fn check_match_labels(wanted: Node, labels: Node, reply: &mut Reply) {
    check_labels("selector", wanted, reply);
    for (key, value) in wanted.entries() {
        let found = label(labels, key);
        if found != Some(value.text()) {
            let (has, wanted) = (describe(key, found), quoted(value.text()));
            let message = format!("the selector wants {wanted}, but {has}: make them agree");
            reply.deny("selector-mismatch", value, message);
        }
    }
}

fn check_expression(expression: Node, labels: Node, reply: &mut Reply) {
    let [key, values] = ["key", "values"].map(|name| expression.get(name));
    QUALIFIED_NAME.check("selector", "label key", key, reply);
    for value in values.items() {
        LABEL_VALUE.check("selector", "label value", value, reply);
    }
    let found = label(labels, key.text());
    match expression_matches(expression, found) {
        Ok(true) => {}
        Ok(false) => {
            let has = describe(key.text(), found);
            let message =
                format!("this does not select the template, since {has}: make them agree");
            reply.deny("selector-mismatch", expression, message);
        }
        Err((field, message)) => reply.deny("selector", expression.get(field), message),
    }
}

/// Whether an expression accepts the value `found` under its key. For a
/// malformed one, the field at fault and how to fix it.
pub fn expression_matches(
    expression: Node,
    found: Option<&str>,
) -> Result<bool, (&'static str, &'static str)> {
    let values = expression.get("values");
    let is_listed = values.items().any(|value| found == Some(value.text()));
    match (expression.get("operator").text(), values.is_empty()) {
        ("In", false) => Ok(is_listed),
        ("NotIn", false) => Ok(!is_listed),
        ("Exists", true) => Ok(found.is_some()),
        ("DoesNotExist", true) => Ok(found.is_none()),
        ("In" | "NotIn", true) => Err(("values", "list at least one value for In or NotIn")),
        ("Exists" | "DoesNotExist", false) => {
            Err(("values", "remove the values: this operator takes none"))
        }
        _ => Err(("operator", "use In, NotIn, Exists or DoesNotExist")),
    }
}

/// A label's value. Kubernetes reads a null one as empty, and not as absent.
fn label<'a>(labels: Node<'a>, key: &str) -> Option<&'a str> {
    let found = labels.entries().find(|(name, _)| *name == key);
    found.map(|(_, value)| value.text())
}

fn describe(key: &str, value: Option<&str>) -> String {
    match value {
        Some(value) => format!("the template's label {} is {}", quoted(key), quoted(value)),
        None => format!("the template has no label {}", quoted(key)),
    }
}
