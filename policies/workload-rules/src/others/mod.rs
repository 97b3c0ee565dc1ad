//! The API server's validation of the kinds that are not workloads.

mod addresses;
mod autoscaler;
mod config;
mod ingress;
mod limits;
pub mod metadata;
mod network_policy;
mod quota;
mod rbac;
mod service;
mod storage;

use usher_sdk::prelude::*;

use crate::metadata::check_finalizers;
use crate::pod::rule::Rule;
use crate::pod::selectors;
use crate::strategy::count_or_percentage;
use crate::syntax::{DNS_LABEL, LETTER_LABEL, Syntax};

type Check = fn(&Request, &mut Rule);

/// Each kind, the rule that its faults come under, and its check.
#[rustfmt::skip]
const KINDS: [(&str, &str, Check); 15] = [
    ("core/ConfigMap", "config-map", config::check_config_map),
    ("core/LimitRange", "limit-range", limits::check),
    ("core/Namespace", "namespace", check_namespace),
    ("core/PersistentVolumeClaim", "claim", storage::check),
    ("core/ResourceQuota", "quota", quota::check),
    ("core/Secret", "secret", config::check_secret),
    ("core/Service", "service", service::check),
    ("autoscaling/HorizontalPodAutoscaler", "autoscaler", autoscaler::check),
    ("networking.k8s.io/Ingress", "ingress", ingress::check),
    ("networking.k8s.io/NetworkPolicy", "network-policy", network_policy::check),
    ("policy/PodDisruptionBudget", "disruption-budget", check_budget),
    ("rbac.authorization.k8s.io/ClusterRole", "rbac", rbac::check_role),
    ("rbac.authorization.k8s.io/ClusterRoleBinding", "rbac", rbac::check_binding),
    ("rbac.authorization.k8s.io/Role", "rbac", rbac::check_role),
    ("rbac.authorization.k8s.io/RoleBinding", "rbac", rbac::check_binding),
];

pub fn needs() -> Needs {
    let rules =
        std::collections::BTreeSet::from_iter(KINDS.iter().map(|it| it.1).chain(["immutable"]));
    Needs::kinds(KINDS.map(|it| it.0)).rules(rules).reads([""])
}

pub fn check(request: &Request, reply: &mut Reply) {
    let is_it = |pattern: &str| pattern.rsplit('/').next() == Some(request.kind());
    if let Some((_, id, check)) = KINDS.iter().find(|it| is_it(it.0)) {
        check(request, &mut Rule { id, reply });
    }
}

fn service_name(request: &Request) -> &'static Syntax {
    match request.kubernetes_minor() >= Some(36) {
        true => &DNS_LABEL,
        false => &LETTER_LABEL,
    }
}

/// Denies an update that changes the field at this path.
fn keep(request: &Request, path: &str, reply: &mut Reply) {
    let new = request.object().at(path);
    if request
        .old_object()
        .is_some_and(|old| old.at(path).to_value() != new.to_value())
    {
        reply.deny_change(
            "immutable",
            new,
            "this cannot change: put it back, or delete the object and create it again",
        );
    }
}

fn check_namespace(request: &Request, rule: &mut Rule) {
    // An update cannot reach them.
    if request.old_object().is_none() {
        check_finalizers(
            rule.id,
            request.object().at("spec/finalizers"),
            true,
            rule.reply,
        );
    }
}

fn check_budget(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    let amounts = ["minAvailable", "maxUnavailable"];
    rule.at_most_one(spec, &amounts);
    for key in amounts {
        count_or_percentage(rule.id, spec.get(key), 0, true, rule.reply);
    }
    selectors::check(spec.get("selector"), rule);
    rule.choice_if_present(
        spec.get("unhealthyPodEvictionPolicy"),
        &["IfHealthyBudget", "AlwaysAllow"],
    );
}
