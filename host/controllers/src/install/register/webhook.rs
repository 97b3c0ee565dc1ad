//! The webhooks of a configuration: the one that carries the policies, and those that Usher adds.

use serde_json::{Value, json};

use usher_cluster::{ApiError, Cluster, Resource};
use usher_contract::Phase;
use usher_server::CANARY_NAME;

use super::own_objects;
use crate::install::bundle::{Bundle, decode, encode};
use crate::items;

pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(crate) fn resource(phase: Phase) -> Resource {
    let kind = match phase {
        Phase::Mutate => "MutatingWebhookConfiguration",
        Phase::Validate => "ValidatingWebhookConfiguration",
    };
    Resource::cluster_scoped(
        "admissionregistration.k8s.io/v1",
        kind,
        &(kind.to_lowercase() + "s"),
    )
}

pub(crate) fn route(phase: Phase) -> &'static str {
    match phase {
        Phase::Mutate => "mutate",
        Phase::Validate => "validate",
    }
}

fn is_own(webhook: &Value) -> bool {
    webhook["name"] == CANARY_NAME || webhook["name"] == own_objects::NAME
}

/// Puts the webhook that carries the policies first, and says whether there is one.
pub(crate) fn sort(configuration: &mut Value) -> bool {
    configuration["webhooks"].as_array_mut().is_some_and(|all| {
        all.sort_by_key(is_own);
        all.first().is_some_and(|first| !is_own(first))
    })
}

pub(crate) fn named<'a>(configuration: &'a Value, name: &str) -> Option<&'a Value> {
    items(&configuration["webhooks"]).find(|webhook| webhook["name"] == name)
}

/// One of Usher's own webhooks, which is added if it is missing, set to call this address.
pub(super) fn own<'a>(
    configuration: &'a mut Value,
    name: &str,
    client_config: Value,
) -> &'a mut Value {
    let all = configuration["webhooks"]
        .as_array_mut()
        .expect("it was sorted");
    let at = all
        .iter()
        .position(|webhook| webhook["name"] == name)
        .unwrap_or_else(|| {
            all.push(
                json!({"name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None"}),
            );
            all.len() - 1
        });
    all[at]["clientConfig"] = client_config;
    &mut all[at]
}

/// Whether the API server calls it.
pub(crate) fn is_active(webhook: &Value) -> bool {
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

/// Whether its Service leads to a ready replica. A webhook with a `url` is taken to have one.
pub(super) async fn has_endpoint(webhook: &Value, cluster: &Cluster) -> Result<bool, ApiError> {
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
