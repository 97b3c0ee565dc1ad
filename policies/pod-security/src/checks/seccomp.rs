//! Baseline never turns seccomp off, and restricted turns it on. Before v1.19
//! the profile was an annotation.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    pod: Some((&["metadata/annotations"], pod_annotation)),
    container: Some((&[], container)),
    context: Some((&["seccompProfile/type"], context)),
    ..Check::BASELINE
};

const FIELD_SINCE: u32 = 19;

fn pod_annotation(pod: &Pod, _: Node, reply: &mut Reply) {
    if pod.version < FIELD_SINCE {
        annotation(pod, "seccomp.security.alpha.kubernetes.io/pod", "", reply);
    }
}

fn container(pod: &Pod, container: Node, reply: &mut Reply) {
    if pod.version < FIELD_SINCE {
        let prefix = "container.seccomp.security.alpha.kubernetes.io/";
        annotation(pod, prefix, container.get("name").text(), reply);
    } else if pod.is_restricted_since(FIELD_SINCE)
        && !pod.is_exempt_as_windows()
        && profile(container).is_none()
        && !pod.answers_for(profile(pod.spec), is_confined)
    {
        let message = "a seccomp profile is required; set the type to RuntimeDefault or Localhost, here or in the Pod's securityContext";
        reply.deny(
            "seccomp",
            container.at("securityContext/seccompProfile/type"),
            message,
        );
    }
}

fn context(pod: &Pod, context: Node, reply: &mut Reply) {
    if let Some(profile) = context.find(["seccompProfile"])
        && !is_confined(profile)
        && pod.version >= FIELD_SINCE
        && !pod.is_exempt_as_windows()
    {
        let kind = profile.get("type");
        let message = format!(
            "the seccomp profile type {kind} is not allowed; use RuntimeDefault or Localhost"
        );
        reply.deny("seccomp", kind, message);
    }
}

fn profile(owner: Node<'_>) -> Option<Node<'_>> {
    owner.find(["securityContext", "seccompProfile"])
}

fn is_confined(profile: Node) -> bool {
    matches!(profile.get("type").text(), "RuntimeDefault" | "Localhost")
}

fn annotation(pod: &Pod, prefix: &str, name: &str, reply: &mut Reply) {
    if let Some((_, value)) = pod
        .annotations()
        .find(|(key, _)| key.strip_prefix(prefix) == Some(name))
        && !matches!(value.text(), "runtime/default" | "docker/default")
        && !value.text().starts_with("localhost/")
    {
        let message = format!(
            "the seccomp profile {value} is not allowed; use runtime/default or localhost/<profile>"
        );
        reply.deny("seccomp", value, message);
    }
}
