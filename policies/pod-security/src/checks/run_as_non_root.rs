//! Every container has `runAsNonRoot: true`, its own or the Pod's.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    container: Some((&[], container)),
    context: Some((&["runAsNonRoot"], context)),
    ..Check::RESTRICTED
};

fn context(pod: &Pod, context: Node, reply: &mut Reply) {
    if let Some(field) = context.find(["runAsNonRoot"])
        && !field.is_true()
        && !pod.has_own_users()
    {
        reply.deny(
            "run-as-non-root",
            field,
            "running as root is not allowed; set runAsNonRoot: true",
        );
    }
}

fn container(pod: &Pod, container: Node, reply: &mut Reply) {
    let keys = ["securityContext", "runAsNonRoot"];
    if container.find(keys).is_none()
        && !pod.has_own_users()
        && !pod.answers_for(pod.spec.find(keys), |value| value.is_true())
    {
        let message = "running as root must be ruled out; set runAsNonRoot: true, here or in the Pod's securityContext";
        reply.deny(
            "run-as-non-root",
            container.at("securityContext/runAsNonRoot"),
            message,
        );
    }
}
