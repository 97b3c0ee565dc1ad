//! No container is privileged.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    context: Some((&["privileged"], context)),
    ..Check::BASELINE
};

fn context(_: &Pod, context: Node, reply: &mut Reply) {
    if let Some(field) = context.find(["privileged"])
        && field.is_true()
    {
        reply.deny(
            "privileged",
            field,
            "privileged containers are not allowed; remove privileged or set it to false",
        );
    }
}
