//! What is known of Kubernetes' own kinds without asking a cluster.

use usher_contract::KindPattern;

/// A group, its namespaced kinds, and its cluster-scoped ones.
#[rustfmt::skip]
const BUILT_IN: &[(&str, &[&str], &[&str])] = &[
    ("", &["ConfigMap", "Endpoints", "Event", "LimitRange", "PersistentVolumeClaim", "Pod", "PodTemplate",
           "ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount"],
         &["Namespace", "Node", "PersistentVolume"]),
    ("admissionregistration.k8s.io", &[],
         &["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
           "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration"]),
    ("apiextensions.k8s.io", &[], &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &[], &["APIService"]),
    ("apps", &["ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"], &[]),
    ("autoscaling", &["HorizontalPodAutoscaler"], &[]),
    ("batch", &["CronJob", "Job"], &[]),
    ("certificates.k8s.io", &[], &["CertificateSigningRequest", "ClusterTrustBundle"]),
    ("coordination.k8s.io", &["Lease"], &[]),
    ("discovery.k8s.io", &["EndpointSlice"], &[]),
    ("flowcontrol.apiserver.k8s.io", &[], &["FlowSchema", "PriorityLevelConfiguration"]),
    ("networking.k8s.io", &["Ingress", "NetworkPolicy"], &["IPAddress", "IngressClass", "ServiceCIDR"]),
    ("node.k8s.io", &[], &["RuntimeClass"]),
    ("policy", &["PodDisruptionBudget"], &[]),
    ("rbac.authorization.k8s.io", &["Role", "RoleBinding"], &["ClusterRole", "ClusterRoleBinding"]),
    ("resource.k8s.io", &["ResourceClaim", "ResourceClaimTemplate"], &["DeviceClass", "ResourceSlice"]),
    ("scheduling.k8s.io", &[], &["PriorityClass"]),
    ("storage.k8s.io", &["CSIStorageCapacity"],
         &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]),
];

/// The group that a lookup means. A bare `Service` is Kubernetes' own, whatever
/// custom kinds share the name.
pub fn group_of(pattern: &KindPattern) -> Option<&str> {
    pattern.group.as_deref().or_else(|| {
        let kind = pattern.kind.as_deref()?;
        let mut groups = BUILT_IN.iter();
        let found = groups
            .find(|(_, namespaced, global)| namespaced.contains(&kind) || global.contains(&kind));
        found.map(|(group, ..)| *group)
    })
}

/// Whether this is one of Kubernetes' own kinds that have no namespace.
pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    (BUILT_IN.iter()).any(|(own, _, global)| *own == group && global.contains(&kind))
}

/// Whether this is one of the API groups that Kubernetes always serves.
pub fn is_built_in_group(group: &str) -> bool {
    BUILT_IN.iter().any(|(own, ..)| *own == group)
}

/// The group and name of each of Kubernetes' own kinds that is stored.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let of_group = |(group, namespaced, global): &'static (&str, &[&str], &[&str])| {
        namespaced.iter().chain(*global).map(|kind| (*group, *kind))
    };
    BUILT_IN.iter().flat_map(of_group)
}
