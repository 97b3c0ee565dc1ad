//! The containers' requests, limits and claims.

use std::collections::{BTreeMap, BTreeSet};

use usher_sdk::label;
use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use super::rule::Rule;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN, Syntax};

pub const HUGE_PAGES: &str = "hugepages-";

pub const RESOURCE_NAME: Syntax = Syntax {
    accepts: |name| match name {
        "cpu" | "memory" | "ephemeral-storage" => true,
        _ if is_extended(name) => {
            !name.starts_with("requests.")
                && label::is_key(name)
                && label::is_key(&["requests.", name].concat())
        }
        _ => label::is_key(name) && (name.contains('/') || name.starts_with(HUGE_PAGES)),
    },
    wanted: "use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as \
        example.com/gpu",
};

pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// The amount as the API server stores it. Null is zero there.
pub fn amount(node: Node) -> Option<Quantity> {
    match node.present() {
        Some(node) => Quantity::from_node(node).ok().map(Quantity::round_to_milli),
        None => Some(Quantity::ZERO),
    }
}

pub fn check(workload: Workload, rule: &mut Rule) {
    for container in workload.all_containers() {
        if let Some(resources) = container.get("resources").present() {
            check_amounts(resources, rule);
            check_huge_pages_have_company(resources, rule);
        }
    }
    check_list(workload.pod_spec().get("overhead"), rule);
}

/// Checks each request and limit, and each against the other.
pub fn check_amounts(resources: Node, rule: &mut Rule) {
    let [requests, limits] = ["requests", "limits"].map(|key| resources.get(key));
    check_list(limits, rule);
    let limits: BTreeMap<_, _> = limits.entries().collect();
    for (name, request) in requests.entries() {
        // A Pod's requests default to its limits, whose faults are told once.
        if limits.get(name) == Some(&request) {
            continue;
        }
        check_entry(name, request, rule);
        let is_exact = is_extended(name) || name.starts_with(HUGE_PAGES);
        let message = match (amount(request), limits.get(name).map(|node| amount(*node))) {
            (Some(_), None) if is_exact => {
                "add an equal limit: this resource cannot be overcommitted".to_owned()
            }
            (Some(wanted), Some(Some(limit))) if is_exact && wanted != limit => {
                format!("request exactly the limit, {limit}: this resource cannot be overcommitted")
            }
            (Some(wanted), Some(Some(limit))) if wanted > limit => {
                format!(
                    "the request, {wanted}, is above the limit, {limit}: lower it or raise the limit"
                )
            }
            _ => continue,
        };
        rule.deny(request, &message);
    }
}

fn check_list(list: Node, rule: &mut Rule) {
    for (name, node) in list.entries() {
        check_entry(name, node, rule);
    }
}

fn check_entry(name: &str, node: Node, rule: &mut Rule) {
    if !(RESOURCE_NAME.accepts)(name) {
        rule.deny(node, &RESOURCE_NAME.complaint("resource", name));
        return;
    }
    let Some(amount) = rule.quantity(node).map(Quantity::round_to_milli) else {
        return;
    };
    if is_extended(name) && !amount.is_integer() {
        rule.deny(node, "use a whole number: this resource cannot be divided");
    }
    if let Some(size) = name.strip_prefix(HUGE_PAGES) {
        check_whole_pages(node, amount, size, rule);
    }
}

fn check_whole_pages(node: Node, amount: Quantity, size: &str, rule: &mut Rule) {
    let bytes = |amount: Quantity| amount.nanos().unsigned_abs().div_ceil(1_000_000_000);
    match size.parse::<Quantity>() {
        Ok(page) if page > Quantity::ZERO && page.round_to_milli().is_integer() => {
            if bytes(amount) % bytes(page) != 0 {
                rule.deny(node, &format!("use a multiple of the page size, {page}"));
            }
        }
        _ => rule.deny(node, "name a page size, as in hugepages-2Mi"),
    }
}

fn check_huge_pages_have_company(resources: Node, rule: &mut Rule) {
    let lists = ["requests", "limits"].map(|key| resources.get(key));
    let mut names = (lists.iter().flat_map(|list| list.entries())).map(|(name, _)| name);
    if names.clone().any(|name| name.starts_with(HUGE_PAGES))
        && !names.any(|name| matches!(name, "cpu" | "memory"))
    {
        rule.deny(resources, "add cpu or memory: huge pages need one of them");
    }
}

pub fn check_claims(workload: Workload, rule: &mut Rule) {
    const SOURCES: &[&str] = &["resourceClaimName", "resourceClaimTemplateName"];
    let claims = workload.pod_spec().get("resourceClaims");
    rule.unique(claims, "name");
    for claim in claims.items() {
        rule.required_form(claim.get("name"), &DNS_LABEL);
        rule.exactly_one(claim, SOURCES, &["name"]);
        for key in SOURCES {
            rule.form_if_present(claim.get(key), &DNS_SUBDOMAIN);
        }
    }
    let declared = claims
        .items()
        .map(|claim| claim.get("name").text())
        .collect();
    for container in workload.all_containers() {
        check_uses(container.get("resources").get("claims"), &declared, rule);
    }
}

fn check_uses(uses: Node, declared: &BTreeSet<&str>, rule: &mut Rule) {
    let mut taken: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for claim in uses.items() {
        let [name, request] = ["name", "request"].map(|key| claim.get(key));
        if rule.require(name) && !declared.contains(name.text()) {
            rule.deny(name, "name one of the pod's resourceClaims");
        }
        rule.form(request, &DNS_LABEL);
        // Naming no request uses all of them.
        let requests = taken.entry(name.text()).or_default();
        let overlaps = requests.contains("") || (request.is_empty() && !requests.is_empty());
        if !requests.insert(request.text()) || overlaps {
            rule.deny(claim, "remove this: the container already uses the claim");
        }
    }
}
