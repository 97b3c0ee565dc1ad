//! Reads objects as they are stored, for comparing them with manifests.

use serde_json::Value;
use usher_contract::KindPattern;
use usher_pipeline::GroupVersionKind;

use crate::json::Object;
use crate::{ApiError, Cluster};

/// Why an object could not be read. It quotes no response.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ReadError(#[from] ApiError);

impl ReadError {
    /// Whether other objects are likely to fail in the same way.
    pub fn is_outage(&self) -> bool {
        matches!(self.0, ApiError::Transport(_) | ApiError::TimedOut)
    }
}

/// Gives Secrets with their values, so it must never answer a policy's lookup.
pub struct WholeObjects<'a>(&'a Cluster);

impl<'a> WholeObjects<'a> {
    /// Nothing is sent yet.
    pub fn new(cluster: &'a Cluster) -> Self {
        Self(cluster)
    }

    /// The CustomResourceDefinition of a kind, if it has one.
    pub async fn definition(&self, group: &str, kind: &str) -> Result<Option<Value>, ReadError> {
        let resource = match self
            .0
            .resource(&self.0.api, &KindPattern::exact(group, kind))
            .await
        {
            Err(ApiError::UnknownKind) => return Ok(None),
            resource => resource?,
        };
        let crd = GroupVersionKind {
            group: "apiextensions.k8s.io".into(),
            version: "v1".into(),
            kind: "CustomResourceDefinition".into(),
        };
        self.get(&crd, "", &format!("{}.{group}", resource.plural))
            .await
    }

    /// One object, in exactly this version. A kind that is not served has none.
    pub async fn get(
        &self,
        kind: &GroupVersionKind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, ReadError> {
        if kind.group.is_empty() && kind.version != "v1" {
            return Ok(None);
        }
        let mut pattern = KindPattern::exact(&kind.group, &kind.kind);
        pattern.version = Some(kind.version.clone());
        let resource = match self.0.resource(&self.0.api, &pattern).await {
            Err(ApiError::UnknownKind) => return Ok(None),
            resource => resource?,
        };
        let object = self.0.object_with_retries(&resource, namespace, name);
        let json = object.read(false).await?;
        Ok(json
            .map(|json| Object::parse(&json)?.complete())
            .transpose()?)
    }
}
