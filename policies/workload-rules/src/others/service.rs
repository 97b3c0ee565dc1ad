//! Services.

use std::collections::BTreeSet;

use usher_sdk::label;
use usher_sdk::prelude::*;

use super::addresses::{CIDR, EXTERNAL_IP};
use super::keep;
use crate::labels::check_labels;
use crate::pod::forms::IP_ADDRESS;
use crate::pod::rule::Rule;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN, PORT_NAME, QUALIFIED_NAME, Syntax};

const EXTERNAL_NAME: Syntax = Syntax {
    accepts: |text| label::is_subdomain(text.strip_suffix('.').unwrap_or(text)),
    ..DNS_SUBDOMAIN
};

const SOURCE_RANGE: Syntax = Syntax {
    accepts: |text| (CIDR.accepts)(text.trim()),
    ..CIDR
};

pub fn check(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    let kind = spec.get("type").text();
    rule.choice(
        spec.get("type"),
        &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"],
    );
    // An update that leaves the address out keeps the stored one.
    let address = spec
        .get("clusterIP")
        .present()
        .or(request.old_object().map(|it| it.at("spec/clusterIP")));
    if kind != "ExternalName" && address.is_none_or(|it| it.text() != "None") {
        rule.require(spec.get("ports"));
    }
    check_ports(spec, rule);
    for port in spec
        .get("ports")
        .items()
        .filter(|_| request.old_object().is_none())
    {
        rule.range(port.get("nodePort"), 0..=65_535);
    }
    check_labels(rule.id, spec.get("selector"), rule.reply);
    rule.choice(spec.get("sessionAffinity"), &["None", "ClientIP"]);
    rule.range(
        spec.at("sessionAffinityConfig/clientIP/timeoutSeconds"),
        1..=86_400,
    );
    match kind {
        "ExternalName" => rule.required_form(spec.get("externalName"), &EXTERNAL_NAME),
        _ => check_addresses(address.unwrap_or(spec.get("clusterIP")), spec, rule),
    }
    for address in spec.get("externalIPs").items() {
        rule.form_if_present(address, &EXTERNAL_IP);
    }
    for range in spec.get("loadBalancerSourceRanges").items() {
        rule.form_if_present(range, &SOURCE_RANGE);
    }
    rule.form_if_present(spec.get("loadBalancerClass"), &QUALIFIED_NAME);
    rule.choice(spec.get("externalTrafficPolicy"), &["Cluster", "Local"]);
    rule.choice_if_present(spec.get("internalTrafficPolicy"), &["Cluster", "Local"]);
    rule.choice_if_present(
        spec.get("trafficDistribution"),
        &["PreferClose", "PreferSameZone", "PreferSameNode"],
    );
    rule.range(spec.get("healthCheckNodePort"), 0..=65_535);
    check_fields_suit_type(request, spec, rule);
    if let Some(old) = request.old_object().map(|it| it.get("spec")) {
        let is_set = |field| !old.get(field).is_empty() && !spec.get(field).is_empty();
        if is_set("clusterIP") && kind != "ExternalName" {
            keep(request, "spec/clusterIP", rule.reply);
        }
        if kind == "LoadBalancer" && old.get("type").text() == kind {
            keep(request, "spec/loadBalancerClass", rule.reply);
        }
    }
}

fn check_ports(spec: Node, rule: &mut Rule) {
    let ports = spec.get("ports");
    rule.unique(ports, "name");
    let (mut taken, are_several) = (BTreeSet::new(), ports.item(1).exists());
    for port in ports.items() {
        if are_several && port.get("name").is_empty() {
            rule.deny(
                port.get("name"),
                "name the port, since the Service has more than one",
            );
        }
        rule.form(port.get("name"), &DNS_LABEL);
        rule.required_range(port.get("port"), 1..=65_535);
        rule.choice(port.get("protocol"), &["TCP", "UDP", "SCTP"]);
        rule.form_if_present(port.get("appProtocol"), &QUALIFIED_NAME);
        if port.get("targetPort").as_i64() != port.get("port").as_i64() {
            rule.range(port.get("targetPort"), 0..=65_535);
        }
        rule.form(port.get("targetPort"), &PORT_NAME);
        for field in ["port", "nodePort"] {
            let number = port.get(field).as_i64().filter(|it| *it != 0);
            if number.is_some() && !taken.insert((field, number, port.get("protocol").text())) {
                rule.deny(
                    port.get(field),
                    "another port has this number and protocol: change or remove one",
                );
            }
        }
    }
}

fn check_addresses(first: Node, spec: Node, rule: &mut Rule) {
    let [all, families] = ["clusterIPs", "ipFamilies"].map(|key| spec.get(key));
    if first.text() != "None" {
        rule.form(first, &IP_ADDRESS);
    } else if matches!(spec.get("type").text(), "NodePort" | "LoadBalancer") {
        rule.deny(first, "only a Service of type ClusterIP can be headless");
    }
    if !all.is_empty() && all.item(0).text() != first.text() {
        rule.deny(all, "start the list with the value of clusterIP");
    }
    all.items()
        .skip(1)
        .for_each(|it| rule.form_if_present(it, &IP_ADDRESS));
    families
        .items()
        .for_each(|it| rule.required_choice(it, &["IPv4", "IPv6"]));
    let policy = spec.get("ipFamilyPolicy");
    rule.choice_if_present(
        policy,
        &["SingleStack", "PreferDualStack", "RequireDualStack"],
    );
    for list in [all, families].into_iter().filter(|it| it.item(1).exists()) {
        let is_v6 = |at| list.item(at).text().contains(':') || list.item(at).text() == "IPv6";
        if list.item(2).exists() || is_v6(0) == is_v6(1) || list.item(0).text() == "None" {
            rule.deny(list, "list at most one of IPv4 and one of IPv6");
        } else if policy.text() == "SingleStack" {
            rule.deny(
                policy,
                "use PreferDualStack or RequireDualStack with two families",
            );
        }
    }
}

fn check_fields_suit_type(request: &Request, spec: Node, rule: &mut Rule) {
    let kind = spec.get("type").text();
    let (is_balancer, has_address) = (kind == "LoadBalancer", kind != "ExternalName");
    let is_external =
        is_balancer || kind == "NodePort" || has_address && !spec.get("externalIPs").is_empty();
    let is_local = is_balancer && spec.get("externalTrafficPolicy").text() == "Local";
    let old = request.old_object().map(|it| it.get("spec"));
    // An update drops what the old type needed and the new one does not.
    let mut forbid = |path: &str, why: &str| {
        let is_dropped = old.is_some_and(|old| old.at(path) == spec.at(path))
            && path != "loadBalancerSourceRanges";
        if !is_dropped {
            rule.forbid(spec.at(path), why);
        }
    };
    for field in [
        "allocateLoadBalancerNodePorts",
        "loadBalancerClass",
        "loadBalancerSourceRanges",
    ]
    .into_iter()
    .filter(|_| !is_balancer)
    {
        forbid(field, "it is only for the type LoadBalancer");
    }
    for field in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]
        .into_iter()
        .filter(|_| !has_address)
    {
        forbid(field, "an ExternalName has no address");
    }
    if !is_external {
        forbid(
            "externalTrafficPolicy",
            "the Service cannot be reached from outside the cluster",
        );
    }
    if !is_local {
        forbid(
            "healthCheckNodePort",
            "it is only for a LoadBalancer with externalTrafficPolicy: Local",
        );
    }
    for at in (0..spec.get("ports").items().count()).filter(|_| kind == "ClusterIP") {
        forbid(
            &format!("ports/{at}/nodePort"),
            "it is only for the types NodePort and LoadBalancer",
        );
    }
}
