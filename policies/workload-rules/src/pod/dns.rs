//! How the pod resolves names, and its own.

use usher_sdk::prelude::*;

use super::forms::{IP_ADDRESS, SEARCH_DOMAIN};
use super::rule::Rule;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN};

pub fn check(workload: Workload, rule: &mut Rule) {
    let spec = workload.pod_spec();
    let [policy, config] = ["dnsPolicy", "dnsConfig"].map(|key| spec.get(key));
    rule.choice(
        policy,
        &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"],
    );
    let servers = config.get("nameservers");
    if policy.text() == "None" && servers.is_empty() {
        rule.deny(
            servers,
            "list a name server in dnsConfig: dnsPolicy is None",
        );
    }
    if servers.items().count() > 3 {
        rule.deny(servers, "list at most 3 name servers");
    }
    for server in servers.items() {
        rule.required_form(server, &IP_ADDRESS);
    }
    check_searches(config.get("searches"), rule);
    for option in config.get("options").items() {
        rule.require(option.get("name"));
    }
    rule.form(spec.get("hostname"), &DNS_LABEL);
    rule.form(spec.get("subdomain"), &DNS_LABEL);
    for alias in spec.get("hostAliases").items() {
        rule.required_form(alias.get("ip"), &IP_ADDRESS);
        for name in alias.get("hostnames").items() {
            rule.required_form(name, &DNS_SUBDOMAIN);
        }
    }
}

fn check_searches(searches: Node, rule: &mut Rule) {
    let with_spaces: usize = searches.items().map(|domain| domain.text().len() + 1).sum();
    if searches.items().count() > 32 || with_spaces.saturating_sub(1) > 2048 {
        rule.deny(
            searches,
            "list at most 32 domains, of 2048 characters in all",
        );
    }
    for domain in searches.items() {
        rule.required_form(domain, &SEARCH_DOMAIN);
    }
}
