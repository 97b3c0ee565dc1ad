//! The pod annotations whose values Kubernetes reads, security profiles aside.

use usher_sdk::prelude::*;

use super::rule::Rule;

pub const MIRROR: &str = "kubernetes.io/config.mirror";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";

pub fn check(workload: Workload, rule: &mut Rule) {
    for (key, value) in workload.template().at("metadata/annotations").entries() {
        let message = match key {
            MIRROR if workload.pod_spec().get("nodeName").is_empty() => {
                "remove this, or set nodeName: a mirror Pod belongs to a node"
            }
            DELETION_COST if !is_cost(value.text()) => {
                "use a 32-bit whole number with no leading '+' or zero"
            }
            TOLERATIONS if !is_list(value.text()) => {
                "use the pod's tolerations field: this annotation must be a JSON list"
            }
            _ => continue,
        };
        rule.deny(value, message);
    }
}

fn is_cost(text: &str) -> bool {
    text == "0" || (!text.starts_with(['+', '0']) && text.parse::<i32>().is_ok())
}

fn is_list(text: &str) -> bool {
    text.is_empty() || matches!(text.parse(), Ok(Value::Array(_) | Value::Null))
}
