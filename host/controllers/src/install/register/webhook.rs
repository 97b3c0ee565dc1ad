//! The one webhook of a configuration.

use serde_json::{Value, json};

use usher_cluster::{ApiError, Cluster, Resource};

use crate::install::bundle::{Bundle, decode, encode};
use crate::items;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Whether the API server calls it.
pub(super) fn is_active(webhook: &Value) -> bool {
    items(&webhook["rules"]).next().is_some()
}

pub(super) fn bundle(webhook: &Value) -> Bundle {
    Bundle::parse(&decode(&webhook["clientConfig"]["caBundle"]))
}

/// An empty bundle leaves `caBundle` alone, for cert-manager or another injector to fill in.
pub(super) fn set_bundle(webhook: &mut Value, bundle: &Bundle) {
    if !bundle.0.is_empty() {
        webhook["clientConfig"]["caBundle"] = encode(&bundle.pem());
    }
}

/// The API server stores an empty list as no field.
pub(super) fn set_list(webhook: &mut Value, field: &str, list: Vec<Value>) {
    if !list.is_empty() {
        webhook[field] = list.into();
    } else if let Some(fields) = webhook.as_object_mut() {
        fields.remove(field);
    }
}

/// Excludes a namespace. It leaves alone a selector that already excludes it,
/// because a change would take the field from Helm.
pub(super) fn exclude(webhook: &mut Value, namespace: &str) {
    let selector = &webhook["namespaceSelector"];
    let mut expressions: Vec<_> = items(&selector["matchExpressions"]).cloned().collect();
    let excludes = |expression: &Value| {
        let listed = items(&expression["values"]).any(|value| value == namespace);
        let operator = if listed { "NotIn" } else { "In" };
        expression["key"] == NAME_LABEL && expression["operator"] == operator
    };
    let only = selector["matchLabels"][NAME_LABEL].as_str();
    if !expressions.iter().any(excludes) && only.is_none_or(|only| only == namespace) {
        expressions.push(json!({"key": NAME_LABEL, "operator": "NotIn", "values": [namespace]}));
        webhook["namespaceSelector"]["matchExpressions"] = expressions.into();
    }
}

/// Whether a call would reach a replica. A webhook with a `url` is assumed to be reachable.
pub(super) async fn is_reachable(webhook: &Value, cluster: &Cluster) -> Result<bool, ApiError> {
    let service = &webhook["clientConfig"]["service"];
    let (Some(namespace), Some(name)) = (service["namespace"].as_str(), service["name"].as_str())
    else {
        return Ok(true);
    };
    let resource = Resource::namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
    let label = ("kubernetes.io/service-name", name);
    let slices = cluster.list_labelled(&resource, namespace, label).await?;
    let mut endpoints = slices.iter().flat_map(|slice| items(&slice["endpoints"]));
    // Kubernetes reads an absent condition as ready.
    Ok(endpoints.any(|endpoint| endpoint["conditions"]["ready"] != false))
}
