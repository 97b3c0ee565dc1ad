//! How Deployments, DaemonSets and StatefulSets replace their Pods.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::counts::check_not_negative;

pub const TOPIC: Topic = Topic {
    reads: &["/spec/strategy", "/spec/updateStrategy"],
    container_reads: &[],
    check,
};

const RULE: &str = "strategy";

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    let kind = workload.kind();
    let (key, other_type) = match kind {
        WorkloadKind::Deployment => ("strategy", "Recreate"),
        WorkloadKind::DaemonSet | WorkloadKind::StatefulSet => ("updateStrategy", "OnDelete"),
        _ => return,
    };
    let strategy = workload.spec().get(key);
    let [written, rolling] = ["type", "rollingUpdate"].map(|key| strategy.get(key));
    if matches!(written.text(), "" | "RollingUpdate") {
        match kind {
            WorkloadKind::Deployment => check_deployment(rolling, reply),
            WorkloadKind::DaemonSet => check_daemon_set(rolling, reply),
            // Its maxUnavailable is behind a feature gate.
            _ => check_not_negative(rolling, &["partition"], reply),
        }
    } else if kind == WorkloadKind::StatefulSet && written.text() == "Recreate" {
        if request.kubernetes_minor().is_some_and(|it| it < 37) {
            reply.deny(RULE, written, "use RollingUpdate or OnDelete: Recreate came in 1.37, which --kubernetes-version can choose");
        }
    } else if written.text() != other_type {
        reply.deny(RULE, written, format!("use RollingUpdate or {other_type}"));
    } else if rolling.exists() && kind != WorkloadKind::DaemonSet {
        let message = format!("remove rollingUpdate, or change the type from {other_type}");
        reply.deny(RULE, rolling, message);
    }
}

fn check_deployment(rolling: Node, reply: &mut Reply) {
    let unavailable = amount(rolling.get("maxUnavailable"), 25, true, reply);
    let surge = amount(rolling.get("maxSurge"), 25, false, reply);
    check_can_progress(rolling, unavailable, surge, reply);
}

fn check_daemon_set(rolling: Node, reply: &mut Reply) {
    let unavailable = amount(rolling.get("maxUnavailable"), 1, true, reply);
    let surge = amount(rolling.get("maxSurge"), 0, true, reply);
    check_can_progress(rolling, unavailable, surge, reply);
    if unavailable > Some(0) && surge > Some(0) {
        let message = "a DaemonSet cannot use both: set maxSurge or maxUnavailable to 0";
        reply.deny(RULE, rolling.get("maxSurge"), message);
    }
}

fn check_can_progress(
    rolling: Node,
    unavailable: Option<u64>,
    surge: Option<u64>,
    reply: &mut Reply,
) {
    if (unavailable, surge) == (Some(0), Some(0)) {
        let message = "no Pod could be replaced: raise maxUnavailable or maxSurge above 0";
        reply.deny(RULE, rolling.get("maxUnavailable"), message);
    }
}

/// The number in a count or a percentage, or nothing if it was denied.
fn amount(node: Node, default: u64, is_capped: bool, reply: &mut Reply) -> Option<u64> {
    count_or_percentage(RULE, node, default, is_capped, reply)
}

pub fn count_or_percentage(
    rule: &str,
    node: Node,
    default: u64,
    is_capped: bool,
    reply: &mut Reply,
) -> Option<u64> {
    if !node.exists() {
        return Some(default);
    }
    let digits = node.text().strip_suffix('%');
    let percent = (digits.filter(|digits| !digits.starts_with('+'))).and_then(|d| d.parse().ok());
    if is_capped && percent > Some(100) {
        reply.deny(rule, node, "use at most 100%");
        return None;
    }
    let amount = percent.or_else(|| node.as_i64()?.try_into().ok());
    if amount.is_none() {
        let message = "use 0 or more without quotes, or a percentage such as 25%";
        reply.deny(rule, node, message);
    }
    amount
}
