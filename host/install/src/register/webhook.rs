//! The one webhook of a configuration.

use http::Request;
use serde_json::{Value, json};

use crate::api::{ApiError, send};
use crate::bundle::{Bundle, decode, encode};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether the API server calls it.
pub(super) fn is_active(webhook: &Value) -> bool {
    items(&webhook["rules"]).next().is_some()
}

pub(super) fn bundle(webhook: &Value) -> Bundle {
    Bundle::parse(&decode(&webhook["clientConfig"]["caBundle"]))
}

/// With no CA to give, the field is someone else's.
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

/// Leaves alone a selector that already excludes the namespace, because a
/// change would take the field from Helm.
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

/// Whether a call would reach a replica. A URL is taken on trust.
pub(super) async fn is_reachable(webhook: &Value, client: &kube::Client) -> Result<bool, ApiError> {
    let service = &webhook["clientConfig"]["service"];
    let (Some(namespace), Some(name)) = (service["namespace"].as_str(), service["name"].as_str())
    else {
        return Ok(true);
    };
    let path = format!(
        "/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices\
         ?labelSelector=kubernetes.io%2Fservice-name%3D{name}"
    );
    let slices = send(client, Request::get(path), None).await?.into_body();
    let mut endpoints = items(&slices["items"]).flat_map(|slice| items(&slice["endpoints"]));
    // Kubernetes reads an absent condition as ready.
    Ok(endpoints.any(|endpoint| endpoint["conditions"]["ready"] != false))
}
