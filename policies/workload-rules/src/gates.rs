//! Fields that an older API server drops before it validates, unless a feature gate is on.

use usher_sdk::prelude::*;

/// The first Kubernetes that keeps each by default, and keys that its path has.
const GATED: &[(u32, &[&str])] = &[
    (31, &["affinity", "matchLabelKeys"]),
    (31, &["affinity", "mismatchLabelKeys"]),
    (31, &["volumeMounts", "recursiveReadOnly"]),
    (31, &["spec", "successPolicy"]),
    (31, &["spec", "trafficDistribution"]),
    (32, &["spec", "managedBy"]),
    (33, &["spec", "resizePolicy"]),
    (33, &["spec", "hostUsers"]),
    (33, &["securityContext", "procMount"]),
    (33, &["securityContext", "seLinuxChangePolicy"]),
    (33, &["securityContext", "supplementalGroupsPolicy"]),
    (34, &["spec", "resourceClaims"]),
    (34, &["resources", "claims"]),
    (34, &["spec", "volumeAttributesClassName"]),
];

/// Takes back what was found in the fields that the request's Kubernetes drops.
pub fn forgive(request: &Request, reply: &mut Reply) {
    let minor = request.kubernetes_minor().unwrap_or(u32::MAX);
    for (_, keys) in GATED.iter().filter(|(since, _)| minor < *since) {
        reply.withdraw(|path| keys.iter().all(|key| path.split('/').any(|it| it == *key)));
    }
}
