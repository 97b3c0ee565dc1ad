//! Turns a policy's question about permissions into a SubjectAccessReview.

use serde_json::{Value, json};
use usher_contract::AccessQuery;

use crate::UserInfo;

/// The review's `spec`. The policy does not say who is asking: only the request does.
pub(crate) fn review(query: &AccessQuery, requester: &UserInfo) -> Value {
    let mut spec = match query.service_account.split_once('/') {
        Some((namespace, name)) => json!({
            "user": format!("system:serviceaccount:{namespace}:{name}"),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
        }),
        None => json!({
            "user": requester.username, "uid": requester.uid,
            "groups": requester.groups, "extra": requester.extra,
        }),
    };
    if !query.path.is_empty() {
        spec["nonResourceAttributes"] = json!({"verb": query.verb, "path": query.path});
        return spec;
    }
    let selector = |text: &String| (!text.is_empty()).then(|| json!({"rawSelector": text}));
    spec["resourceAttributes"] = json!({
        "verb": query.verb, "group": query.group, "version": "*", "resource": query.resource,
        "subresource": query.subresource, "namespace": query.namespace, "name": query.name,
        "fieldSelector": selector(&query.field_selector), "labelSelector": selector(&query.label_selector),
    });
    spec
}
