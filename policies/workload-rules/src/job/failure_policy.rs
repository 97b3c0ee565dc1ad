//! `podFailurePolicy` and `podReplacementPolicy`.

use usher_sdk::prelude::*;

use crate::syntax::{QUALIFIED_NAME, quoted};

const RULE: &str = "pod-failure-policy";

pub fn check(workload: Workload, job: Node, reply: &mut Reply) {
    check_replacement(job, reply);
    let rules = job.at("podFailurePolicy/rules");
    check_at_most(20, rules, reply);
    for rule in rules.items() {
        check_action(job, rule.get("action"), reply);
        let [codes, conditions] = ["onExitCodes", "onPodConditions"].map(|key| rule.get(key));
        if codes.exists() != conditions.is_empty() {
            reply.deny(
                RULE,
                rule,
                "set exactly one of onExitCodes and onPodConditions",
            );
        }
        if codes.exists() {
            check_container(workload, codes.get("containerName"), reply);
            check_exit_codes(codes, reply);
        }
        check_conditions(conditions, reply);
    }
}

fn check_replacement(job: Node, reply: &mut Reply) {
    let policy = job.get("podReplacementPolicy");
    let message = match (policy.as_str(), job.get("podFailurePolicy").exists()) {
        (None | Some("Failed"), _) | (Some("TerminatingOrFailed"), false) => return,
        (_, true) => "with a podFailurePolicy this must be Failed",
        (_, false) => "use Failed or TerminatingOrFailed",
    };
    reply.deny(RULE, policy, message);
}

fn check_at_most(limit: usize, list: Node, reply: &mut Reply) {
    if list.items().count() > limit {
        reply.deny(RULE, list, format!("list at most {limit}"));
    }
}

fn check_action(job: Node, action: Node, reply: &mut Reply) {
    let message = match action.text() {
        "FailIndex" if !job.get("backoffLimitPerIndex").exists() => {
            "FailIndex needs backoffLimitPerIndex: set it"
        }
        "FailJob" | "FailIndex" | "Ignore" | "Count" => return,
        _ => "use FailJob, FailIndex, Ignore or Count",
    };
    reply.deny(RULE, action, message);
}

fn check_container(workload: Workload, name: Node, reply: &mut Reply) {
    let mut containers = workload.containers().chain(workload.init_containers());
    if name.exists() && !containers.any(|container| container.get("name").text() == name.text()) {
        let message = format!(
            "no container is called {}: name one that is",
            quoted(name.text())
        );
        reply.deny(RULE, name, message);
    }
}

fn check_exit_codes(codes: Node, reply: &mut Reply) {
    let [operator, values] = ["operator", "values"].map(|key| codes.get(key));
    if !matches!(operator.text(), "In" | "NotIn") {
        reply.deny(RULE, operator, "use In or NotIn");
    }
    if values.is_empty() {
        reply.deny(RULE, values, "list at least one exit code");
    }
    check_at_most(255, values, reply);
    let numbers = values.items().map(|code| code.as_i64().unwrap_or(0));
    if operator.text() == "In" && numbers.clone().any(|code| code == 0) {
        reply.deny(
            RULE,
            values,
            "remove 0: it is no failure, so In cannot match it",
        );
    }
    if !numbers.is_sorted_by(|earlier, later| earlier < later) {
        reply.deny(
            RULE,
            values,
            "list the exit codes in rising order, once each",
        );
    }
}

fn check_conditions(conditions: Node, reply: &mut Reply) {
    check_at_most(20, conditions, reply);
    for condition in conditions.items() {
        QUALIFIED_NAME.check(RULE, "condition type", condition.get("type"), reply);
        let status = condition.get("status");
        if !matches!(status.text(), "" | "True" | "False" | "Unknown") {
            reply.deny(RULE, status, r#"use "True", "False" or "Unknown""#);
        }
    }
}
