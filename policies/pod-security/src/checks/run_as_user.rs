//! Nothing asks to run as user 0.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    since: 23,
    context: Some((&["runAsUser"], context)),
    ..Check::RESTRICTED
};

fn context(pod: &Pod, context: Node, reply: &mut Reply) {
    if let Some(field) = context.find(["runAsUser"])
        && field.as_i64() == Some(0)
        && !pod.has_own_users()
    {
        reply.deny(
            "run-as-user",
            field,
            "running as root is not allowed; set runAsUser to an id other than 0",
        );
    }
}
