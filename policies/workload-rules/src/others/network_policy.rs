//! NetworkPolicies.

use usher_sdk::prelude::*;

use super::addresses::{CIDR, is_strictly_within};
use crate::pod::rule::Rule;
use crate::pod::selectors;
use crate::syntax::PORT_NAME;

pub fn check(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    selectors::check(spec.get("podSelector"), rule);
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for entry in spec.get(direction).items() {
            entry
                .get("ports")
                .items()
                .for_each(|port| check_port(port, rule));
            entry
                .get(peers)
                .items()
                .for_each(|peer| check_peer(peer, rule));
        }
    }
    let types = spec.get("policyTypes");
    types
        .items()
        .for_each(|it| rule.required_choice(it, &["Ingress", "Egress"]));
    if types.item(2).exists() {
        rule.deny(types, "list at most two types");
    }
}

fn check_port(entry: Node, rule: &mut Rule) {
    let [port, end] = ["port", "endPort"].map(|key| entry.get(key));
    rule.choice_if_present(entry.get("protocol"), &["TCP", "UDP", "SCTP"]);
    rule.range(port, 1..=65_535);
    rule.form_if_present(port, &PORT_NAME);
    match port.as_i64() {
        Some(start) => rule.range(end, start..=65_535),
        None => rule.forbid(end, "it needs a port that is a number"),
    }
}

fn check_peer(peer: Node, rule: &mut Rule) {
    let block = peer.get("ipBlock");
    if peer.is_empty() {
        rule.deny(peer, "add a podSelector, a namespaceSelector or an ipBlock");
    }
    for selector in ["podSelector", "namespaceSelector"].map(|key| peer.get(key)) {
        selectors::check(selector, rule);
        if block.exists() {
            rule.forbid(selector, "a peer with an ipBlock has nothing else");
        }
    }
    if block.exists() {
        rule.required_form(block.get("cidr"), &CIDR);
    }
    for except in block.get("except").items() {
        rule.form_if_present(except, &CIDR);
        if is_strictly_within(except.text(), block.get("cidr").text()) == Some(false) {
            rule.deny(except, "use a smaller range inside cidr");
        }
    }
}
