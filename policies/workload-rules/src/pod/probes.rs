//! Probes and lifecycle hooks, which share their actions.

use usher_sdk::prelude::*;

use super::containers::is_sidecar;
use super::forms::HEADER_NAME;
use super::rule::Rule;
use crate::syntax::PORT_NAME;

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const PROBE_NUMBERS: &[&str] = &[
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
    "terminationGracePeriodSeconds",
];
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// Visits one field of the containers that keep running, and forbids it in the rest.
fn each(workload: Workload, key: &str, rule: &mut Rule, check: &dyn Fn(Node, &mut Rule)) {
    for container in workload.init_containers().filter(|c| !is_sidecar(*c)) {
        let why = "an init container may have it only with restartPolicy: Always";
        rule.forbid(container.get(key), why);
    }
    let sidecars = workload.init_containers().filter(|c| is_sidecar(*c));
    for container in sidecars.chain(workload.containers()) {
        if let Some(field) = container.get(key).present() {
            check(field, rule);
        }
    }
}

pub fn check_probes(workload: Workload, rule: &mut Rule) {
    for key in PROBES {
        each(workload, key, rule, &|probe, rule| {
            check_probe(key, probe, rule)
        });
    }
}

fn check_probe(key: &str, probe: Node, rule: &mut Rule) {
    rule.exactly_one(
        probe,
        &["exec", "httpGet", "tcpSocket", "grpc"],
        PROBE_NUMBERS,
    );
    for (name, node) in probe.entries().filter(|(_, node)| node.exists()) {
        match name {
            "terminationGracePeriodSeconds" if key == "readinessProbe" => {
                rule.forbid(node, "a readiness probe never stops the container");
            }
            "terminationGracePeriodSeconds" => rule.range(node, 1..=i64::MAX),
            "successThreshold" if key != "readinessProbe" && node.as_i64() > Some(1) => {
                rule.deny(
                    node,
                    "use 1: only a readiness probe may need more successes",
                );
            }
            "grpc" => rule.required_range(node.get("port"), 1..=65535),
            _ if PROBE_NUMBERS.contains(&name) => rule.range(node, 0..=i64::MAX),
            _ => check_action(name, node, rule),
        }
    }
}

pub fn check_lifecycles(workload: Workload, rule: &mut Rule) {
    each(workload, "lifecycle", rule, &|lifecycle, rule| {
        for key in ["postStart", "preStop"] {
            if let Some(hook) = lifecycle.get(key).present() {
                check_hook(workload, hook, rule);
            }
        }
    });
}

fn check_hook(workload: Workload, hook: Node, rule: &mut Rule) {
    rule.exactly_one(hook, &["exec", "httpGet", "tcpSocket", "sleep"], &[]);
    for (name, action) in hook.entries().filter(|(_, node)| node.exists()) {
        check_action(name, action, rule);
    }
    let grace = match workload
        .pod_spec()
        .get("terminationGracePeriodSeconds")
        .as_i64()
    {
        None => DEFAULT_GRACE_SECONDS,
        // The API server stores a negative period as 1.
        Some(..0) => 1,
        Some(seconds) => seconds,
    };
    let sleep = hook.at("sleep/seconds");
    if sleep
        .as_i64()
        .is_some_and(|seconds| !(0..=grace).contains(&seconds))
    {
        let message = format!("sleep from 0 to {grace} seconds, the terminationGracePeriodSeconds");
        rule.deny(sleep, &message);
    }
}

fn check_action(name: &str, action: Node, rule: &mut Rule) {
    match name {
        "exec" => rule.require_all(action, &["command"]),
        "tcpSocket" => check_port(action.get("port"), rule),
        "httpGet" => {
            check_port(action.get("port"), rule);
            rule.choice(action.get("scheme"), &["HTTP", "HTTPS"]);
            for header in action.get("httpHeaders").items() {
                rule.required_form(header.get("name"), &HEADER_NAME);
            }
        }
        _ => {}
    }
}

fn check_port(port: Node, rule: &mut Rule) {
    match port.as_str() {
        Some(text) if text.parse::<u16>().is_ok() => {
            rule.deny(
                port,
                "remove the quotes: a string here is the name of a port",
            );
        }
        Some(_) => rule.form_if_present(port, &PORT_NAME),
        None => rule.required_range(port, 1..=65535),
    }
}
