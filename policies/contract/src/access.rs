//! The query and the answer of the interface `usher:access/review`.

use serde::{Deserialize, Serialize};

/// Asks whether the requester may do something. An empty field is not given.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AccessQuery {
    /// Such as `get`, or any word that RBAC rules use.
    pub verb: String,
    /// `NAMESPACE/NAME`, to ask about that ServiceAccount in place of the requester.
    pub service_account: String,
    /// A URL that is not a resource, such as `/healthz`. The fields below are then ignored.
    pub path: String,
    /// The API group, empty for the core one.
    pub group: String,
    /// The resource, in the plural.
    pub resource: String,
    /// Such as `status`.
    pub subresource: String,
    /// Empty for all namespaces.
    pub namespace: String,
    /// Empty for all objects.
    pub name: String,
    /// A field selector that narrows the objects.
    pub field_selector: String,
    /// A label selector that does.
    pub label_selector: String,
}

/// What the API server's authorizers decided.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AccessDecision {
    /// Whether it may be done.
    pub allowed: bool,
    /// Why, if the authorizer said.
    pub reason: String,
    /// What went wrong in an authorizer, if anything did.
    #[serde(alias = "evaluationError")]
    pub error: String,
}
