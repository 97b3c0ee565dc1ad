//! Reads objects as they are stored, for comparing them with manifests.

use std::collections::HashMap;

use http::StatusCode;
use serde_json::{Map, Value};
use usher_pipeline::GroupVersionKind;

use crate::api::{ApiError, encode, parse};
use crate::cluster::{Cluster, is_segment};
use crate::discovery::{Resource, find};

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
pub struct WholeObjects<'a> {
    cluster: &'a Cluster,
    /// By `apiVersion` and kind. None for what the cluster does not serve.
    resources: HashMap<(String, String), Option<Resource>>,
}

impl<'a> WholeObjects<'a> {
    /// Nothing is sent yet.
    pub fn new(cluster: &'a Cluster) -> Self {
        let resources = HashMap::new();
        Self { cluster, resources }
    }

    /// One object, in exactly this version. A kind that is not served has none.
    pub async fn get(
        &mut self,
        kind: &GroupVersionKind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, ReadError> {
        let api = &self.cluster.api;
        let Some(resource) = self.resource(kind).await? else {
            return Ok(None);
        };
        if !is_segment(name) || (resource.namespaced && !is_segment(namespace)) {
            return Ok(None);
        }
        let path = format!("{}/{}", resource.path(Some(namespace)), encode(name));
        match api.read(&path).await {
            Err(ApiError::Status(StatusCode::NOT_FOUND)) => Ok(None),
            body => Ok(Some(parse::<Map<_, _>>(&body?)?.into())),
        }
    }

    async fn resource(&mut self, kind: &GroupVersionKind) -> Result<Option<&Resource>, ApiError> {
        let api_version = match (kind.group.as_str(), kind.version.as_str()) {
            ("", "v1") => "v1".to_owned(),
            (group, version) if is_segment(group) && is_segment(version) => {
                format!("{}/{}", encode(group), encode(version))
            }
            _ => return Ok(None),
        };
        let key = (api_version, kind.kind.clone());
        if !self.resources.contains_key(&key) {
            let resource = match find(&self.cluster.api, key.0.clone(), &key.1).await {
                Err(ApiError::UnknownKind | ApiError::Status(StatusCode::NOT_FOUND)) => None,
                found => Some(found?),
            };
            self.resources.insert(key.clone(), resource);
        }
        Ok(self.resources[&key].as_ref())
    }
}
