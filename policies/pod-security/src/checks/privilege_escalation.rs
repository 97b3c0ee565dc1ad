//! No process gains privileges, as by a setuid program.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    since: 8,
    container: Some((&["securityContext/allowPrivilegeEscalation"], container)),
    ..Check::RESTRICTED
};

fn container(pod: &Pod, container: Node, reply: &mut Reply) {
    let written = container.find(["securityContext", "allowPrivilegeEscalation"]);
    if written.and_then(Node::as_bool) != Some(false) && !pod.is_exempt_as_windows() {
        let field = container.at("securityContext/allowPrivilegeEscalation");
        reply.deny(
            "privilege-escalation",
            field,
            "privilege escalation must be off; set allowPrivilegeEscalation: false",
        );
    }
}
