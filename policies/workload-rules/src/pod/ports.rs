//! Container ports and host ports.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;

use crate::syntax::{PORT_NAME, quoted};

pub fn check(workload: Workload, reply: &mut Reply) {
    for container in workload.all_containers() {
        check_names(container, reply);
        for port in ports(container) {
            check_numbers(port, reply);
            if !["TCP", "UDP", "SCTP"].contains(&protocol(port)) {
                reply.deny(
                    "port-protocol",
                    port.get("protocol"),
                    "use TCP, UDP or SCTP",
                );
            }
        }
    }
    check_clashes(workload, workload.containers().flat_map(ports), reply);
    // Init containers run one at a time, so each may use the same host port.
    for container in workload.init_containers() {
        check_clashes(workload, ports(container), reply);
    }
    if uses_host_network(workload) {
        for port in workload.containers().flat_map(ports) {
            check_unmapped(port, reply);
        }
    }
}

fn ports(container: Node) -> impl Iterator<Item = Node> {
    container.get("ports").items()
}

fn protocol(port: Node<'_>) -> &str {
    let protocol = port.get("protocol");
    if protocol.is_empty() {
        "TCP"
    } else {
        protocol.text()
    }
}

fn uses_host_network(workload: Workload) -> bool {
    workload.pod_spec().get("hostNetwork").is_true()
}

/// The host port, where 0 means none.
fn host_port(port: Node) -> Option<i64> {
    port.get("hostPort").as_i64().filter(|number| *number != 0)
}

fn check_names(container: Node, reply: &mut Reply) {
    let mut taken = BTreeSet::new();
    let names = ports(container).map(|port| port.get("name"));
    for name in names.filter(|name| !name.is_empty()) {
        PORT_NAME.check("port-name", "port name", name, reply);
        if let Some(text) = name.as_str().filter(|text| !taken.insert(*text)) {
            let message = format!(
                "this container has another port {}: rename one",
                quoted(text)
            );
            reply.deny("port-name", name, message);
        }
    }
}

fn check_numbers(port: Node, reply: &mut Reply) {
    let host = port
        .get("hostPort")
        .present()
        .filter(|host| host.as_i64() != Some(0));
    for number in [port.get("containerPort")].into_iter().chain(host) {
        if !matches!(number.as_i64(), Some(1..=65535)) {
            reply.deny(
                "port-number",
                number,
                "use a number from 1 to 65535, without quotes",
            );
        }
    }
}

fn check_clashes<'a>(workload: Workload, ports: impl Iterator<Item = Node<'a>>, reply: &mut Reply) {
    // Only in a Pod does the API server fill in the host ports of the host's network.
    let is_implied = workload.is_pod() && uses_host_network(workload);
    let mut taken = BTreeSet::new();
    for port in ports {
        let implied = port.get("containerPort").as_i64().filter(|_| is_implied);
        if let Some(number) = host_port(port).or(implied)
            && !taken.insert((port.get("hostIP").text(), protocol(port), number))
        {
            let message = format!("this pod already uses host port {number}: choose another");
            reply.deny("host-port", port.get("hostPort"), message);
        }
    }
}

fn check_unmapped(port: Node, reply: &mut Reply) {
    if host_port(port).is_some_and(|number| Some(number) != port.get("containerPort").as_i64()) {
        let message = "with hostNetwork, hostPort must equal containerPort: change or remove it";
        reply.deny("host-port", port.get("hostPort"), message);
    }
}
