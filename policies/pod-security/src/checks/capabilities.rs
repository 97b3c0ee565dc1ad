//! Baseline keeps to the runtime's default capabilities. Restricted drops them all.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod, items};

pub const CHECK: Check = Check {
    container: Some((&["securityContext/capabilities"], container)),
    ..Check::BASELINE
};

const DEFAULTS: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

fn container(pod: &Pod, container: Node, reply: &mut Reply) {
    if pod.is_exempt_as_windows() {
        return;
    }
    let list = |name| items(container.find(["securityContext", "capabilities", name]));
    let is_restricted = pod.is_restricted_since(22);
    if is_restricted && !list("drop").any(|name| name.text() == "ALL") {
        let field = container.at("securityContext/capabilities/drop");
        reply.deny(
            "capabilities",
            field,
            "every capability must be dropped; set drop: [ALL]",
        );
    }
    let allowed: &[&str] = if is_restricted {
        &["NET_BIND_SERVICE"]
    } else {
        &DEFAULTS
    };
    for name in list("add").filter(|name| !allowed.contains(&name.text())) {
        reply.deny(
            "capabilities",
            name,
            format!("the capability {name} may not be added; remove it"),
        );
    }
}
