//! Probes and hooks do not send the kubelet to another host.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    since: 34,
    container: Some((&FIELDS, container)),
    ..Check::BASELINE
};

const FIELDS: [&str; 8] = [
    "livenessProbe/httpGet/host",
    "livenessProbe/tcpSocket/host",
    "readinessProbe/httpGet/host",
    "readinessProbe/tcpSocket/host",
    "startupProbe/httpGet/host",
    "startupProbe/tcpSocket/host",
    "lifecycle/*/httpGet/host",
    "lifecycle/*/tcpSocket/host",
];

fn container(_: &Pod, container: Node, reply: &mut Reply) {
    let probes =
        ["livenessProbe", "readinessProbe", "startupProbe"].map(|key| container.find([key]));
    let hooks = ["postStart", "preStop"].map(|key| container.find(["lifecycle", key]));
    for handler in probes.into_iter().chain(hooks).flatten() {
        let hosts = ["httpGet", "tcpSocket"].map(|action| handler.find([action, "host"]));
        for host in hosts.into_iter().flatten().filter(|host| !host.is_empty()) {
            let message = format!(
                "a probe or hook may not call {host}; remove host, so that it calls the Pod"
            );
            reply.deny("host-probes", host, message);
        }
    }
}
