//! Roles and their bindings.

use usher_sdk::prelude::*;

use super::keep;
use crate::pod::rule::Rule;
use crate::pod::selectors;
use crate::syntax::{DNS_SUBDOMAIN, PATH_SEGMENT};

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn check_role(request: &Request, rule: &mut Rule) {
    for entry in request.object().get("rules").items() {
        rule.require(entry.get("verbs"));
        if entry.get("nonResourceURLs").is_empty() {
            rule.require_all(entry, &["apiGroups", "resources"]);
            continue;
        }
        if request.kind() == "Role" {
            rule.forbid(
                entry.get("nonResourceURLs"),
                "only a ClusterRole can grant those",
            );
        }
        for field in ["apiGroups", "resources", "resourceNames"] {
            rule.forbid(
                entry.get(field),
                "a rule is for resources or for nonResourceURLs, not both",
            );
        }
    }
    if let Some(aggregation) = request.object().get("aggregationRule").present() {
        let list = aggregation.get("clusterRoleSelectors");
        rule.require(list);
        list.items().for_each(|it| selectors::check(it, rule));
    }
}

pub fn check_binding(request: &Request, rule: &mut Rule) {
    let (role, is_namespaced) = (
        request.object().get("roleRef"),
        request.kind() == "RoleBinding",
    );
    rule.choice(role.get("apiGroup"), &[GROUP]);
    rule.required_choice(
        role.get("kind"),
        &["ClusterRole", "Role"][..=usize::from(is_namespaced)],
    );
    rule.required_form(role.get("name"), &PATH_SEGMENT);
    keep(request, "roleRef", rule.reply);
    for subject in request.object().get("subjects").items() {
        rule.required_choice(subject.get("kind"), &["ServiceAccount", "User", "Group"]);
        rule.require(subject.get("name"));
        if subject.get("kind").text() != "ServiceAccount" {
            rule.choice(subject.get("apiGroup"), &[GROUP]);
            continue;
        }
        rule.form(subject.get("name"), &DNS_SUBDOMAIN);
        rule.forbid(
            subject.get("apiGroup"),
            "a ServiceAccount is in the core group",
        );
        if !is_namespaced {
            rule.require(subject.get("namespace"));
        }
    }
}
