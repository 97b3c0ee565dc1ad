//! A Pod has its own network, process and IPC namespaces.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    pod: Some((&["spec/hostNetwork", "spec/hostPID", "spec/hostIPC"], spec)),
    ..Check::BASELINE
};

fn spec(_: &Pod, spec: Node, reply: &mut Reply) {
    for key in ["hostNetwork", "hostPID", "hostIPC"] {
        if let Some(field) = spec.find([key]).filter(|field| field.is_true()) {
            let message = format!(
                "sharing the node's namespaces is not allowed; remove {key} or set it to false"
            );
            reply.deny("host-namespaces", field, message);
        }
    }
}
