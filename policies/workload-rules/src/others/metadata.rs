//! The name, labels, annotations, finalizers and owners of any kind.

use usher_sdk::prelude::*;

use crate::labels::{check_annotations, check_labels};
use crate::metadata::check_metadata;
use crate::names::check_names;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN, PATH_SEGMENT};

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn needs() -> Needs {
    Needs::kinds(["*"]).reads(["/metadata"])
}

pub fn check(request: &Request, reply: &mut Reply) {
    let (group, kind) = (request.group(), request.kind());
    let syntax = match (group, kind) {
        _ if WorkloadKind::find(group, kind).is_some() => return,
        // These are questions, and are not stored.
        ("authentication.k8s.io" | "authorization.k8s.io", _) => return,
        ("", "Namespace") => &DNS_LABEL,
        ("", "Service") => super::service_name(request),
        (RBAC | "apiregistration.k8s.io" | "certificates.k8s.io" | "policy", _) => &PATH_SEGMENT,
        ("", "Event") | ("networking.k8s.io", "IPAddress") | ("storage.k8s.io", "CSIDriver") => {
            &PATH_SEGMENT
        }
        // OpenShift serves much from an API server of its own, with names such as `system:admin`.
        _ if group.ends_with(".openshift.io") => &PATH_SEGMENT,
        _ => &DNS_SUBDOMAIN,
    };
    let metadata = request.object().get("metadata");
    // The API server names a LimitRange that has no name.
    if (group, kind) != ("", "LimitRange") || metadata.get("name").exists() {
        check_names(request, syntax, reply);
    }
    check_labels("label", metadata.get("labels"), reply);
    check_annotations(metadata.get("annotations"), reply);
    let needs_prefix = matches!(group, "" | "autoscaling" | "networking.k8s.io" | RBAC);
    check_metadata(request, needs_prefix, reply);
}
