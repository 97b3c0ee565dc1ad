//! `/proc` keeps its masks.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    context: Some((&["procMount"], context)),
    ..Check::BASELINE
};

fn context(_: &Pod, context: Node, reply: &mut Reply) {
    if let Some(field) = context.find(["procMount"])
        && field.text() != "Default"
    {
        reply.deny(
            "proc-mount",
            field,
            format!("procMount {field} is not allowed; remove it or set it to Default"),
        );
    }
}
