//! The fields that the API server, controllers and deployment tools own.

use serde_json::Value;
use usher_contract::WorkloadKind;
use usher_pipeline::GroupVersionKind;

use super::applied::Applied;
use super::diff::{Difference, DifferenceKind};

// In these lists, a name that ends in `*` stands for all that start so.

/// Ignored even if the manifest has them, as one exported from a cluster does.
const SYSTEM_METADATA: &[&str] = &[
    "creationTimestamp",
    "deletion*",
    "generateName",
    "generation",
    "managedFields",
    "namespace",
    "resourceVersion",
    "selfLink",
    "uid",
];
const SYSTEM_ANNOTATIONS: &[&str] = &[
    "deployment.kubernetes.io/*",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
    "usher.dev/defaulted-by",
    "usher.dev/pull-secrets-added",
];
const SYSTEM_LABELS: &[&str] = &[
    "batch.kubernetes.io/controller-uid",
    "controller-revision-hash",
    "pod-template-generation",
    "pod-template-hash",
];

/// Ignored unless the manifest has them.
const ADDED_ANNOTATIONS: &[&str] = &[
    "autoscaling.alpha.kubernetes.io/*",
    "batch.kubernetes.io/*",
    "endpoints.kubernetes.io/*",
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/change-cause",
    LIMIT_RANGER,
    "kubernetes.io/service-account.uid",
    "meta.helm.sh/*",
    "pv.kubernetes.io/*",
    "usher.dev/pull-secrets",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/*",
];
const ADDED_LABELS: &[&str] = &[
    "applyset.kubernetes.io/part-of",
    "kubernetes.io/legacy-token-*",
];
const ADDED_TO_POD: &[&str] = &[
    "imagePullSecrets",
    "nodeName",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
];
const DEFAULT_TOLERATIONS: &[&str] = &[
    "key=node.kubernetes.io/not-ready:NoExecute",
    "key=node.kubernetes.io/unreachable:NoExecute",
];
const ADDED_TO_SERVICE: &[&str] = &["clusterIPs", "healthCheckNodePort", "ipFamil*"];
const ADDED_TO_CLAIM: &[&str] = &["dataSource*", "storageClassName", "volumeName"];

const LIMIT_RANGER: &str = "kubernetes.io/limit-ranger";

/// Beside the workloads, the kinds whose server defaults are all known.
const KNOWN_KINDS: &[(&str, &str)] = &[
    ("v1", "ConfigMap"),
    ("v1", "Namespace"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "ResourceQuota"),
    ("v1", "Secret"),
    ("v1", "Service"),
    ("v1", "ServiceAccount"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("networking.k8s.io/v1", "Ingress"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    ("policy/v1", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io/v1", "Role"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding"),
];

/// What is not the manifest's to say about one object.
pub struct Owned<'a> {
    /// None if its server defaults are not known, as for a custom resource.
    kind: Option<&'a str>,
    written: &'a Value,
    live: &'a Value,
    applied: Applied,
}

impl<'a> Owned<'a> {
    pub fn new(
        kind: &'a GroupVersionKind,
        written: &'a Value,
        live: &'a Value,
        applied: Applied,
    ) -> Self {
        let api_version = written["apiVersion"].as_str().unwrap_or_default();
        let is_known = WorkloadKind::find(&kind.group, &kind.kind).is_some()
            || KNOWN_KINDS.contains(&(api_version, kind.kind.as_str()));
        Self {
            kind: is_known.then_some(kind.kind.as_str()),
            written,
            live,
            applied,
        }
    }

    pub fn covers(&self, difference: &Difference) -> bool {
        let path = Vec::from_iter(difference.path.0.iter().map(String::as_str));
        self.always(&path)
            || (difference.change == DifferenceKind::Added
                && self.added(&path, &difference.cluster))
    }

    fn always(&self, path: &[&str]) -> bool {
        let spec = &self.written["spec"];
        let generates_selector = self.kind == Some("Job") && spec["manualSelector"] != true;
        match path {
            ["status", ..] | ["spec", "volumeClaimTemplates", _, "status", ..] => true,
            ["metadata", field] => among(SYSTEM_METADATA, field),
            [.., "metadata", "creationTimestamp"] => true,
            [.., "metadata", "annotations", key] => among(SYSTEM_ANNOTATIONS, key),
            ["spec", "selector", ..] if generates_selector => true,
            [.., "labels", "controller-uid"] => generates_selector,
            [.., "labels" | "matchLabels", key] => among(SYSTEM_LABELS, key),
            ["spec", "replicas"] => spec["replicas"].is_null(),
            ["rules", ..] => {
                self.kind == Some("ClusterRole") && self.written["aggregationRule"].is_object()
            }
            _ => false,
        }
    }

    /// Whether a field that only the cluster has was put there for the user.
    fn added(&self, path: &[&str], value: &Value) -> bool {
        match path {
            ["metadata", "finalizers" | "ownerReferences", ..] => true,
            ["metadata", "labels", "app.kubernetes.io/managed-by"] => value == "Helm",
            [.., "metadata", "labels", key] => self.added_label(key),
            [.., "metadata", "annotations", key] => among(ADDED_ANNOTATIONS, key),
            _ => match self.kind {
                Some(kind) => self.added_to(kind, path, value),
                // A field may be a default, unless it was applied. A list's item is not.
                None => {
                    path.last().is_some_and(|step| !step.contains('=')) && !self.applied.has(path)
                }
            },
        }
    }

    fn added_label(&self, key: &str) -> bool {
        match (self.kind, key) {
            (Some("Job"), "job-name" | "batch.kubernetes.io/job-name") => true,
            (Some("Pod"), "topology.kubernetes.io/region" | "topology.kubernetes.io/zone") => true,
            _ => among(ADDED_LABELS, key),
        }
    }

    fn added_to(&self, kind: &str, path: &[&str], value: &Value) -> bool {
        match (kind, path) {
            ("Pod", ["spec", path @ ..]) => self.added_to_pod(path, value),
            // Headless is a choice, not an allocation.
            ("Service", ["spec", "clusterIP"]) => value != "None",
            ("Service", ["spec", field]) => among(ADDED_TO_SERVICE, field),
            ("PersistentVolumeClaim", ["spec", field]) => among(ADDED_TO_CLAIM, field),
            ("Secret", ["data", "ca.crt" | "namespace" | "token"]) => {
                self.written["type"] == "kubernetes.io/service-account-token"
            }
            ("Service", ["spec", "ports", _, "nodePort"])
            | ("ServiceAccount", ["secrets", ..])
            | ("Namespace", ["spec", ..])
            | ("Ingress", ["spec", "ingressClassName"]) => true,
            _ => false,
        }
    }

    fn added_to_pod(&self, path: &[&str], value: &Value) -> bool {
        match path {
            ["serviceAccount" | "serviceAccountName"] => value == "default",
            ["tolerations", key] => among(DEFAULT_TOLERATIONS, key),
            ["volumes", _] | [_, _, "volumeMounts", _] => {
                (value["name"].as_str()).is_some_and(|name| name.starts_with("kube-api-access-"))
            }
            [_, _, "resources", ..] => {
                self.live["metadata"]["annotations"][LIMIT_RANGER].is_string()
            }
            [field, ..] => among(ADDED_TO_POD, field),
            [] => false,
        }
    }
}

fn among(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| match known.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => *known == name,
    })
}
