//! Where the API server keeps what an installation consists of.

use usher_cluster::Resource;
use usher_contract::Phase;
use usher_loader::API_VERSION;

/// The label on everything that the chart installs.
pub(crate) const CHART_LABEL: (&str, &str) = ("app.kubernetes.io/name", "usher");
pub(crate) const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";

pub(crate) fn config_maps() -> Resource {
    Resource::namespaced("v1", "ConfigMap", "configmaps")
}

pub(crate) fn deployments() -> Resource {
    Resource::namespaced("apps/v1", "Deployment", "deployments")
}

pub(crate) fn namespaces() -> Resource {
    Resource::cluster_scoped("v1", "Namespace", "namespaces")
}

pub(crate) fn policies() -> Resource {
    Resource::cluster_scoped(API_VERSION, "Policy", "policies")
}

pub(crate) fn workload_kinds() -> Resource {
    Resource::cluster_scoped(API_VERSION, "WorkloadKind", "workloadkinds")
}

pub(crate) fn webhook_configurations(phase: Phase) -> Resource {
    let kind = match phase {
        Phase::Mutate => "MutatingWebhookConfiguration",
        Phase::Validate => "ValidatingWebhookConfiguration",
    };
    let plural = kind.to_lowercase() + "s";
    Resource::cluster_scoped(&format!("{ADMISSION_GROUP}/v1"), kind, &plural)
}
