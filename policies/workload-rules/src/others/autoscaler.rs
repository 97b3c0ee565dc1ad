//! HorizontalPodAutoscalers, in both versions.

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use crate::pod::rule::{MAX_INT32, Rule};
use crate::syntax::{DNS_LABEL, PATH_SEGMENT};

/// Each type of metric, and the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("External", "external"),
];

pub fn check(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    let (least, mut metrics) = (spec.get("minReplicas"), spec.get("metrics").items());
    // Behind a feature gate.
    let may_be_zero = metrics.any(|it| matches!(it.get("type").text(), "Object" | "External"));
    rule.range(least, i64::from(!may_be_zero)..=i64::MAX);
    rule.required_range(
        spec.get("maxReplicas"),
        least.as_i64().unwrap_or(1).max(1)..=i64::MAX,
    );
    rule.range(spec.get("targetCPUUtilizationPercentage"), 1..=MAX_INT32);
    let target = spec.get("scaleTargetRef");
    check_reference(request, target, rule);
    let api_version = target.get("apiVersion");
    let is_new = request
        .old_object()
        .is_none_or(|old| old.at("spec/scaleTargetRef/apiVersion") != api_version);
    let has_group = api_version.text().find('/').is_some_and(|at| at > 0);
    if is_new
        && checks_versions(request)
        && !has_group
        && target.get("kind").text() != "ReplicationController"
    {
        rule.deny(
            api_version,
            "give the target's group and version, such as apps/v1",
        );
    }
    spec.get("metrics")
        .items()
        .for_each(|metric| check_metric(request, metric, rule));
    for direction in ["behavior/scaleUp", "behavior/scaleDown"] {
        check_behaviour(spec.at(direction), rule);
    }
}

fn checks_versions(request: &Request) -> bool {
    request.kubernetes_minor().is_none_or(|it| it >= 34)
}

fn check_reference(request: &Request, reference: Node, rule: &mut Rule) {
    rule.required_form(reference.get("kind"), &PATH_SEGMENT);
    rule.required_form(reference.get("name"), &PATH_SEGMENT);
    if checks_versions(request) && reference.get("apiVersion").text().matches('/').count() > 1 {
        rule.deny(
            reference.get("apiVersion"),
            "use a version such as v1 or apps/v1",
        );
    }
}

fn check_metric(request: &Request, metric: Node, rule: &mut Rule) {
    rule.required_choice(metric.get("type"), &SOURCES.map(|it| it.0));
    rule.at_most_one(metric, &SOURCES.map(|it| it.1));
    let Some(&(kind, field)) = SOURCES.iter().find(|it| it.0 == metric.get("type").text()) else {
        return;
    };
    let (source, target) = (metric.get(field), metric.get(field).get("target"));
    if !rule.require(source) {
        return;
    }
    match kind {
        "Resource" => drop(rule.require(source.get("name"))),
        "ContainerResource" => {
            rule.required_form(source.get("name"), &crate::pod::resources::RESOURCE_NAME);
            rule.required_form(source.get("container"), &DNS_LABEL);
        }
        _ => rule.required_form(source.at("metric/name"), &PATH_SEGMENT),
    }
    rule.required_choice(
        target.get("type"),
        &["Utilization", "Value", "AverageValue"],
    );
    rule.range(target.get("averageUtilization"), 1..=i64::MAX);
    for amount in ["value", "averageValue"].map(|key| target.get(key)) {
        if rule.quantity(amount) == Some(Quantity::ZERO) {
            rule.deny(amount, "use more than 0");
        }
    }
    match kind {
        "Object" => {
            check_reference(request, source.get("describedObject"), rule);
            if !target.get("value").exists() {
                rule.require(target.get("averageValue"));
            }
        }
        "Pods" => drop(rule.require(target.get("averageValue"))),
        "External" => rule.exactly_one(
            target,
            &["value", "averageValue"],
            &["type", "averageUtilization"],
        ),
        _ => rule.exactly_one(
            target,
            &["averageUtilization", "averageValue"],
            &["type", "value"],
        ),
    }
}

fn check_behaviour(rules: Node, rule: &mut Rule) {
    rule.range(rules.get("stabilizationWindowSeconds"), 0..=3600);
    rule.choice_if_present(rules.get("selectPolicy"), &["Max", "Min", "Disabled"]);
    for policy in rules.get("policies").items() {
        rule.required_choice(policy.get("type"), &["Pods", "Percent"]);
        rule.required_range(policy.get("value"), 1..=i64::MAX);
        rule.required_range(policy.get("periodSeconds"), 1..=1800);
    }
}
