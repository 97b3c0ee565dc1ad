//! API versions and kinds that the server does not serve.

use serde_json::Value;

use super::inspect::{Fault, FaultKind, closest};
use super::table;
use crate::kinds::is_built_in_group;
use crate::release::Release;

/// An `apiVersion`, its kinds (none for all), and the release that removed them.
/// The first row that fits counts.
#[rustfmt::skip]
const REMOVED: &[(&str, &[&str], &str)] = &[
    ("extensions/v1beta1", &["Ingress"], "1.22"),
    ("extensions/v1beta1", &[], "1.16"),
    ("apps/v1beta1", &[], "1.16"),
    ("apps/v1beta2", &[], "1.16"),
    ("batch/v2alpha1", &[], "1.21"),
    ("admissionregistration.k8s.io/v1beta1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"], "1.22"),
    ("apiextensions.k8s.io/v1beta1", &[], "1.22"),
    ("apiregistration.k8s.io/v1beta1", &[], "1.22"),
    ("authentication.k8s.io/v1beta1", &["TokenReview"], "1.22"),
    ("authorization.k8s.io/v1beta1", &[], "1.22"),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], "1.22"),
    ("coordination.k8s.io/v1beta1", &["Lease"], "1.22"),
    ("networking.k8s.io/v1beta1", &["Ingress", "IngressClass"], "1.22"),
    ("rbac.authorization.k8s.io/v1beta1", &[], "1.22"),
    ("scheduling.k8s.io/v1beta1", &["PriorityClass"], "1.22"),
    ("storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], "1.22"),
    ("autoscaling/v2beta1", &[], "1.25"),
    ("batch/v1beta1", &[], "1.25"),
    ("discovery.k8s.io/v1beta1", &[], "1.25"),
    ("events.k8s.io/v1beta1", &[], "1.25"),
    ("node.k8s.io/v1beta1", &[], "1.25"),
    ("policy/v1beta1", &[], "1.25"),
    ("autoscaling/v2beta2", &[], "1.26"),
    ("flowcontrol.apiserver.k8s.io/v1beta1", &[], "1.26"),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity"], "1.27"),
    ("flowcontrol.apiserver.k8s.io/v1beta2", &[], "1.29"),
    ("flowcontrol.apiserver.k8s.io/v1beta3", &[], "1.32"),
];

/// What is wrong with the type of an object that is not in the table.
pub(super) fn fault(object: &Value) -> Option<Fault> {
    let (api_version, kind) = (object["apiVersion"].as_str()?, object["kind"].as_str()?);
    let fault = |kind, path: &str, message: String| Some(Fault::new(kind, path, message));
    let served = served_in(kind, group(api_version));
    if let Some(release) = removed_in(api_version, kind) {
        let remedy = match served {
            Some(version) => format!("use {version}"),
            None if kind == "PodSecurityPolicy" => "use Pod Security admission".to_owned(),
            None => "nothing replaces it".to_owned(),
        };
        let message = format!("{api_version} {kind} was removed in Kubernetes {release}; {remedy}");
        return fault(FaultKind::RemovedVersion, "/apiVersion", message);
    }
    // A custom resource's group has a dot, and so has that of every optional API.
    // A stable version of a built-in group may gain kinds, but none that is taken in any case.
    let is_stable = is_built_in_group(group(api_version))
        && !api_version.contains("alpha")
        && !api_version.contains("beta");
    let is_slip = is_stable && table::kinds().any(|it| it.1.eq_ignore_ascii_case(kind));
    if group(api_version).contains('.') && !is_slip {
        return None;
    }
    let unknown = format!("Kubernetes has no {kind} in {api_version}");
    let (path, message) = match (served, closest(kind, table::kinds().map(|(_, kind)| kind))) {
        (Some(version), _) => ("/apiVersion", format!("{unknown}; use {version}")),
        (None, Some(kind)) => ("/kind", format!("{unknown}; did you mean `{kind}`?")),
        (None, None) => ("/kind", unknown),
    };
    fault(FaultKind::UnknownKind, path, message)
}

/// The fault of an object whose type came after the chosen release.
pub(super) fn too_new(object: &Value) -> Option<Fault> {
    let (api_version, kind) = (object["apiVersion"].as_str()?, object["kind"].as_str()?);
    let (first, chosen) = (table::first_release(api_version, kind)?, Release::chosen()?);
    let message = format!("Kubernetes {chosen} has no {kind} in {api_version}; it came in {first}");
    (first > chosen).then(|| Fault::new(FaultKind::UnknownKind, "/apiVersion", message))
}

/// The release that removed a type, if one has.
pub fn removed_in(api_version: &str, kind: &str) -> Option<&'static str> {
    let row = REMOVED.iter().find(|(version, kinds, _)| {
        *version == api_version && (kinds.is_empty() || kinds.contains(&kind))
    });
    let has_happened = |release: &&str| {
        Release::chosen().is_none_or(|it| Release::of_version(release) <= Some(it))
    };
    row.map(|(_, _, release)| *release).filter(has_happened)
}

/// The newest version that has this kind, in the same group if there is one.
fn served_in(kind: &str, preferred_group: &str) -> Option<&'static str> {
    table::kinds()
        .filter_map(|(version, served)| (served == kind).then_some(version))
        .max_by_key(|version| (group(version) == preferred_group, *version))
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
