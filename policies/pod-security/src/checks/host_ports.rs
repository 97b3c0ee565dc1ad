//! No container listens on a port of the node.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod, items};

pub const CHECK: Check = Check {
    container: Some((&["ports/*/hostPort"], container)),
    ..Check::BASELINE
};

fn container(_: &Pod, container: Node, reply: &mut Reply) {
    let ports = items(container.find(["ports"])).filter_map(|port| port.find(["hostPort"]));
    for port in ports.filter(|port| port.as_i64() != Some(0)) {
        let message = format!(
            "host port {port} is not allowed; remove hostPort and expose the port with a Service"
        );
        reply.deny("host-ports", port, message);
    }
}
