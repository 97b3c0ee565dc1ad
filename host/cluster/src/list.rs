//! Reads every object of a kind, a page at a time.

use http::StatusCode;
use serde_json::Value;
use usher_contract::KindPattern;

use crate::Cluster;
use crate::api::ApiError;

/// Why a kind could not be listed.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum ListError {
    /// RBAC does not allow it.
    #[error("cannot list {0}: forbidden")]
    Forbidden(KindPattern),
    /// The cluster has no such kind.
    #[error("cannot list {0}: the API server serves no such kind")]
    NotServed(KindPattern),
    /// Anything else. Some objects may have been visited.
    #[error("cannot list {0}: {1}")]
    Failed(KindPattern, String),
}

impl ListError {
    pub(crate) fn new(kind: &KindPattern, error: &ApiError) -> Self {
        let kind = kind.clone();
        match error {
            ApiError::Status(StatusCode::FORBIDDEN) => Self::Forbidden(kind),
            ApiError::UnknownKind | ApiError::Status(StatusCode::NOT_FOUND) => {
                Self::NotServed(kind)
            }
            _ => Self::Failed(kind, error.to_string()),
        }
    }
}

impl Cluster {
    /// Visits a kind's objects in one namespace or in all. They are reduced as
    /// for a lookup, and have their `apiVersion` and `kind`.
    pub async fn list_all(
        &self,
        kind: &KindPattern,
        namespace: Option<&str>,
        each: impl FnMut(Value),
    ) -> Result<(), ListError> {
        let failed = |error| ListError::new(kind, &error);
        let resource = self.resource(kind).await.map_err(failed)?;
        let listed = self.api.list(&resource, namespace, each).await;
        listed.map(drop).map_err(failed)
    }
}
