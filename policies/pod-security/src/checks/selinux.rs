//! SELinux labels keep to the container types, with no user or role.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    context: Some((&["seLinuxOptions"], context)),
    ..Check::BASELINE
};

fn context(pod: &Pod, context: Node, reply: &mut Reply) {
    let written = |key| {
        context
            .find(["seLinuxOptions", key])
            .filter(|value| !value.is_empty())
    };
    if let Some(kind) = written("type")
        && !is_allowed(kind.text(), pod.version)
    {
        reply.deny(
            "selinux",
            kind,
            format!("the SELinux type {kind} is not allowed; remove it or use container_t"),
        );
    }
    for key in ["user", "role"] {
        if let Some(field) = written(key) {
            reply.deny(
                "selinux",
                field,
                format!("an SELinux {key} may not be set; remove it"),
            );
        }
    }
}

fn is_allowed(kind: &str, version: u32) -> bool {
    match kind {
        "container_t" | "container_init_t" | "container_kvm_t" => true,
        "container_engine_t" => version >= 31,
        _ => false,
    }
}
