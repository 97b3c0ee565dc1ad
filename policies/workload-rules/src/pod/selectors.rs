//! The label selectors inside a pod spec.

use usher_sdk::prelude::*;

use super::rule::Rule;
use crate::labels::check_labels;
use crate::selector::expression_matches;
use crate::syntax::{LABEL_VALUE, QUALIFIED_NAME};

pub fn check(selector: Node, rule: &mut Rule) {
    check_labels(rule.id, selector.get("matchLabels"), rule.reply);
    for expression in selector.get("matchExpressions").items() {
        check_expression(expression, &["In", "NotIn", "Exists", "DoesNotExist"], rule);
        check_values(expression, rule);
    }
}

/// Checks the key, the operator, and the number of values.
pub fn check_expression(expression: Node, operators: &[&str], rule: &mut Rule) {
    let [key, operator, values] = ["key", "operator", "values"].map(|name| expression.get(name));
    rule.required_form(key, &QUALIFIED_NAME);
    if !operators.contains(&operator.text()) {
        rule.required_choice(operator, operators);
    } else if matches!(operator.text(), "Gt" | "Lt") {
        if values.items().count() != 1 {
            rule.deny(values, "list exactly one value for Gt or Lt");
        }
    } else if let Err((field, message)) = expression_matches(expression, None) {
        rule.deny(expression.get(field), message);
    }
}

pub fn check_values(expression: Node, rule: &mut Rule) {
    for value in expression.get("values").items() {
        rule.form(value, &LABEL_VALUE);
    }
}

/// Checks the `labelSelector` of an affinity term or a spread constraint, with
/// the keys of the pod's own labels that are added to it.
pub fn check_term(workload: Workload, term: Node, rule: &mut Rule) {
    let selector = term.get("labelSelector");
    check(selector, rule);
    let [same, different] = ["matchLabelKeys", "mismatchLabelKeys"].map(|key| term.get(key));
    for keys in [same, different]
        .into_iter()
        .filter(|keys| !keys.is_empty())
    {
        if !selector.exists() {
            rule.deny(keys, "add a labelSelector, which these keys extend");
        }
        for key in keys.items() {
            rule.required_form(key, &QUALIFIED_NAME);
        }
    }
    for key in same.items() {
        if different.items().any(|other| other == key) {
            rule.deny(
                key,
                "keep this key in only one of matchLabelKeys and mismatchLabelKeys",
            );
        } else if is_selected_twice(workload, selector, key.text()) {
            rule.deny(
                key,
                "keep this key in only one of matchLabelKeys and labelSelector",
            );
        }
    }
}

/// The API server adds `key In (the Pod's value)` to a Pod's selector and only
/// then looks for repeats. A webhook sees the Pod with that, `check` without.
fn is_selected_twice(workload: Workload, selector: Node, key: &str) -> bool {
    let expressions = selector.get("matchExpressions").items();
    let mut on_key = expressions.filter(|expression| expression.get("key").text() == key);
    let written =
        on_key.clone().count() + usize::from(selector.get("matchLabels").get(key).exists());
    let value = workload.template_labels().get(key);
    let is_added = |expression: Node| {
        let values = expression.get("values").items();
        expression.get("operator").text() == "In" && values.count() == 1
    };
    let is_pending = workload.is_pod() && value.exists() && !on_key.any(is_added);
    written + usize::from(is_pending) > 1
}
