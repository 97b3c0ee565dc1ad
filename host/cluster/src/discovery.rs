//! Finds where the API server keeps a kind.

use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde_json::{Map, Value};
use usher_contract::KindPattern;

use crate::api::{Api, ApiError, encode, parse, within};
use usher_kubernetes::kinds;
use usher_objects::reduce;

/// How long a broken aggregated API can hold up the search.
const GROUP_TIMEOUT: Duration = Duration::from_secs(5);
const GROUPS_AT_ONCE: usize = 8;

/// A kind as the API server serves it.
#[derive(Debug)]
pub(crate) struct Resource {
    api_version: String,
    kind: String,
    plural: String,
    pub(crate) namespaced: bool,
    /// The namespace and name of the one object that is wanted.
    only: Option<(String, String)>,
}

impl Resource {
    /// A cluster-scoped kind, or one namespaced object, that needs no discovery.
    pub(crate) fn known(
        api_version: &str,
        kind: &str,
        plural: &str,
        only: Option<(String, String)>,
    ) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            plural: plural.to_owned(),
            namespaced: only.is_some(),
            only,
        }
    }

    pub(crate) fn kind(&self) -> KindPattern {
        let group = self.api_version.split_once('/').unwrap_or_default().0;
        KindPattern::exact(group, &self.kind)
    }

    /// The URL that lists or watches, ready for more parameters.
    pub(crate) fn query(&self, namespace: Option<&str>) -> String {
        match &self.only {
            None => format!("{}?", self.path(namespace)),
            Some((namespace, name)) => format!(
                "{}?fieldSelector=metadata.name%3D{}&",
                self.path(Some(namespace)),
                encode(name)
            ),
        }
    }

    /// The path of the collection, in one namespace or in all.
    pub(crate) fn path(&self, namespace: Option<&str>) -> String {
        let (root, plural) = (root(&self.api_version), &self.plural);
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{root}/namespaces/{}/{plural}", encode(namespace)),
            None => format!("{root}/{plural}"),
        }
    }

    /// Reduces an object that has just arrived. A list's items do not say their kind.
    pub(crate) fn receive(&self, mut object: Map<String, Value>) -> Value {
        object.insert("apiVersion".into(), self.api_version.as_str().into());
        object.insert("kind".into(), self.kind.as_str().into());
        reduce(object.into())
    }
}

pub(crate) fn root(api_version: &str) -> String {
    match api_version {
        "v1" => "/api/v1".to_owned(),
        _ => format!("/apis/{api_version}"),
    }
}

/// The first match in the API server's own order of groups and versions.
pub(crate) async fn discover(api: &Api, pattern: &KindPattern) -> Result<Resource, ApiError> {
    let kind = pattern.kind.as_deref().ok_or(ApiError::UnknownKind)?;
    let group = kinds::group_of(pattern);
    if group == Some("") {
        return find(api, "v1".to_owned(), kind).await;
    }
    let served: APIGroupList = parse(&api.read("/apis").await?)?;
    let mut versions = Vec::from_iter(group.is_none().then(|| "v1".to_owned()));
    for candidate in served.groups {
        if group.is_none_or(|group| group == candidate.name) {
            let served = candidate.versions.into_iter();
            let wanted =
                served.filter(|it| pattern.version.as_ref().is_none_or(|v| *v == it.version));
            versions.extend(wanted.map(|version| version.group_version));
        }
    }
    let mut answers = stream::iter(versions)
        .map(|version| within(GROUP_TIMEOUT, find(api, version, kind)))
        .buffered(GROUPS_AT_ONCE);
    while let Some(answer) = answers.next().await {
        match answer {
            Ok(Ok(resource)) => return Ok(resource),
            Ok(Err(error @ ApiError::Transport(_))) => return Err(error),
            // A group that fails or hangs must not hide the others.
            Ok(Err(_)) | Err(_) => {}
        }
    }
    Err(ApiError::UnknownKind)
}

pub(crate) async fn find(api: &Api, api_version: String, kind: &str) -> Result<Resource, ApiError> {
    let served: APIResourceList = parse(&api.read(&root(&api_version)).await?)?;
    let found = (served.resources.into_iter())
        .find(|resource| resource.kind == kind && !resource.name.contains('/'))
        .ok_or(ApiError::UnknownKind)?;
    Ok(Resource {
        api_version,
        kind: found.kind,
        plural: found.name,
        namespaced: found.namespaced,
        only: None,
    })
}
