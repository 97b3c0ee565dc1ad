//! Asks the API server what RBAC allows.

use http::Method;
use serde_json::{Value, json};

use usher_contract::AccessDecision;

use crate::api::{Api, Request};
use crate::json::parse;
use crate::{ApiError, Cluster, Served};

impl Cluster {
    /// Whether a user, by default the client's own, may do this in every namespace.
    pub async fn allows(
        &self,
        user: Option<&str>,
        verb: &str,
        on: &Served,
    ) -> Result<bool, ApiError> {
        let attributes = json!({"verb": verb, "group": on.group, "resource": on.resource});
        let mut spec = json!({"resourceAttributes": attributes});
        let mut reviews = "selfsubjectaccessreviews";
        if let Some(user) = user {
            reviews = "subjectaccessreviews";
            spec["user"] = user.into();
            spec["groups"] = groups_of(user).into();
        }
        Ok(review(&self.api, reviews, spec).await?.allowed)
    }
}

/// Creates one of these access reviews, and gives its result.
pub(crate) async fn review(
    api: &Api,
    reviews: &str,
    spec: Value,
) -> Result<AccessDecision, ApiError> {
    let path = format!("/apis/authorization.k8s.io/v1/{reviews}");
    let request = Request::new(Method::POST, path, Some(&json!({"spec": spec})));
    let mut review: Value = parse(&api.read(&request).await?)?;
    serde_json::from_value(review["status"].take()).or(Err(ApiError::Malformed))
}

/// The groups that the API server gives a user of this name.
fn groups_of(user: &str) -> Vec<String> {
    let mut groups = vec!["system:authenticated".to_owned()];
    let account = user.strip_prefix("system:serviceaccount:");
    if let Some((namespace, _)) = account.and_then(|account| account.split_once(':')) {
        groups.push("system:serviceaccounts".to_owned());
        groups.push(format!("system:serviceaccounts:{namespace}"));
    }
    groups
}
