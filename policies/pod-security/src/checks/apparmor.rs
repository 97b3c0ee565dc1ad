//! AppArmor stays on, whether it is set by field or by annotation.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    pod: Some((&["metadata/annotations"], annotations)),
    context: Some((&["appArmorProfile/type"], profile)),
    ..Check::BASELINE
};

const ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

fn annotations(pod: &Pod, _: Node, reply: &mut Reply) {
    for (_, value) in pod
        .annotations()
        .filter(|(key, _)| key.starts_with(ANNOTATION))
    {
        if !matches!(value.text(), "" | "runtime/default")
            && !value.text().starts_with("localhost/")
        {
            let message = format!(
                "the AppArmor profile {value} is not allowed; use runtime/default or localhost/<profile>"
            );
            reply.deny("apparmor", value, message);
        }
    }
}

fn profile(_: &Pod, context: Node, reply: &mut Reply) {
    if let Some(kind) = context
        .find(["appArmorProfile"])
        .map(|profile| profile.get("type"))
        && !matches!(kind.text(), "RuntimeDefault" | "Localhost")
    {
        let message = format!(
            "the AppArmor profile type {kind} is not allowed; use RuntimeDefault or Localhost"
        );
        reply.deny("apparmor", kind, message);
    }
}
