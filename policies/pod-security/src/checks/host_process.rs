//! No Windows container runs as a process of the node.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    context: Some((&["windowsOptions/hostProcess"], context)),
    ..Check::BASELINE
};

fn context(_: &Pod, context: Node, reply: &mut Reply) {
    if let Some(field) = context.find(["windowsOptions", "hostProcess"])
        && field.is_true()
    {
        reply.deny(
            "host-process",
            field,
            "host processes are not allowed; remove hostProcess or set it to false",
        );
    }
}
