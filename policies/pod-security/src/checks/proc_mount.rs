//! `/proc` keeps its masks.

use usher_sdk::prelude::*;

use crate::check::{Check, Level, Pod};

pub const CHECK: Check = Check {
    context: Some((&["procMount"], context)),
    ..Check::BASELINE
};

fn context(pod: &Pod, context: Node, reply: &mut Reply) {
    if let Some(field) = context.find(["procMount"])
        && field.text() != "Default"
        && !(pod.level == Level::Baseline && pod.has_own_users())
    {
        reply.deny(
            "proc-mount",
            field,
            format!("procMount {field} is not allowed; remove it or set it to Default"),
        );
    }
}
