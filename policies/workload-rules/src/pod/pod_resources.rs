//! The requests and limits of the pod as a whole.

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use super::containers::is_sidecar;
use super::resources::{HUGE_PAGES, amount, check_amounts};
use super::rule::Rule;

pub fn check(workload: Workload, rule: &mut Rule) {
    let Some(resources) = workload.pod_spec().get("resources").present() else {
        return;
    };
    if !resources.get("claims").is_empty() {
        rule.forbid(resources.get("claims"), "only containers use claims");
    }
    check_amounts(resources, rule);
    let [requests, limits] = ["requests", "limits"].map(|key| resources.get(key));
    for (name, node) in requests.entries().chain(limits.entries()) {
        if !matches!(name, "cpu" | "memory") && !name.starts_with(HUGE_PAGES) {
            rule.deny(
                node,
                "move this to a container: a pod takes cpu, memory and huge pages",
            );
        }
    }
    for name in ["cpu", "memory"] {
        // A Pod's request defaults to its containers' total, which must then fit the limit.
        let implied = limits.get(name).present().filter(|_| workload.is_pod());
        if let Some(budget) = requests.get(name).present().or(implied) {
            check_covers_requests(workload, name, budget, rule);
        }
    }
    for (name, limit) in limits.entries() {
        check_covers_limits(workload, name, limit, rule);
    }
}

fn check_covers_requests(workload: Workload, name: &str, budget: Node, rule: &mut Rule) {
    let request = |container: Node| {
        let [request, limit] =
            ["requests", "limits"].map(|key| container.get("resources").get(key).get(name));
        let is_implied = workload.is_pod() && !request.exists();
        amount(if is_implied { limit } else { request }).unwrap_or_default()
    };
    // An init container runs beside the sidecars before it; the others beside all of them.
    let (mut sidecars, mut peak) = (Quantity::ZERO, Quantity::ZERO);
    for container in workload.init_containers() {
        let running = sidecars + request(container);
        peak = peak.max(running);
        if is_sidecar(container) {
            sidecars = running;
        }
    }
    let total = peak.max(sidecars + workload.containers().map(request).sum());
    if amount(budget).is_some_and(|budget| budget < total) {
        rule.deny(
            budget,
            &format!("raise this to {total}, which the containers request together"),
        );
    }
}

fn check_covers_limits(workload: Workload, name: &str, pod_limit: Node, rule: &mut Rule) {
    let Some(most) = amount(pod_limit) else {
        return;
    };
    for container in workload.containers() {
        let limit = container.at("resources/limits").get(name);
        if limit.exists() && amount(limit) > Some(most) {
            rule.deny(limit, &format!("lower this to the pod's limit, {most}"));
        }
    }
}
