//! Asks the API server what it serves. A request that fails is always reported
//! as a failure, and never read as "not served".

use std::collections::HashMap;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use http::{HeaderValue, StatusCode, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use usher_contract::KindPattern;
use usher_kubernetes::kinds;

use crate::api::{Api, Request};
use crate::json::parse;
use crate::resource::{root, split};
use crate::{ApiError, Cluster, Resource};

/// Asks for aggregated discovery, whose ETag changes whenever any group does.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,\
                          application/json";
/// How long an aggregated API that hangs can hold up the others.
const GROUP_TIMEOUT: Duration = Duration::from_secs(5);
const GROUPS_AT_ONCE: usize = 8;

/// One version of a resource or a subresource.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Served {
    pub group: String,
    pub version: String,
    pub resource: String,
    pub kind: String,
    pub namespaced: bool,
    pub subresource: Option<Subresource>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Subresource {
    pub name: String,
    /// The group and kind of its own requests, such as `autoscaling` and `Scale`.
    pub group: String,
    pub kind: String,
}

/// What was served when it was last refreshed.
#[derive(Default)]
pub struct Discovery {
    etag: Option<HeaderValue>,
    /// Each group's versions, the preferred one first.
    api_versions: Vec<String>,
    served: HashMap<String, Vec<Served>>,
    /// The group versions that did not answer. They keep what they had, and are asked again.
    failed: Vec<String>,
}

impl Discovery {
    /// Everything, with a resource's preferred version before its others.
    pub fn served(&self) -> impl Iterator<Item = &Served> {
        let versions = self.api_versions.iter();
        versions.filter_map(|it| self.served.get(it)).flatten()
    }

    /// The groups that did not answer, of which nothing may be known.
    pub fn failed_groups(&self) -> impl Iterator<Item = &str> {
        self.failed.iter().map(|it| split(it).0)
    }

    /// Asks again. That is one request while nothing has changed.
    pub async fn refresh(&mut self, cluster: &Cluster) -> Result<(), ApiError> {
        let api = &cluster.api;
        let mut request = Request::get("/apis");
        (request.headers).insert(header::ACCEPT, HeaderValue::from_static(AGGREGATED));
        (request.headers).extend(self.etag.clone().map(|etag| (header::IF_NONE_MATCH, etag)));
        let response = api.send(&request).await?;
        let mut due = self.failed.clone();
        if response.status() != StatusCode::NOT_MODIFIED {
            due = api_versions(api).await?;
            // An API server that is starting leaves out groups that exist.
            let is_listed = |old: &String| due.iter().any(|it| split(it).0 == split(old).0);
            let unlisted = self.api_versions.iter().filter(|old| !is_listed(old));
            self.api_versions = due.iter().chain(unlisted).cloned().collect();
        }
        // Retrying a broken aggregated API would hold up every refresh.
        let answers: Vec<_> = ask_each(api, api.without_retries(), due).collect().await;
        self.failed.clear();
        for (api_version, answer) in answers {
            match answer {
                Ok(served) => drop(self.served.insert(api_version, served)),
                Err(_) => self.failed.push(api_version),
            }
        }
        self.etag = (response.headers().get(header::ETAG).cloned()).or(self.etag.take());
        Ok(())
    }
}

/// Finds a kind: the first match in the API server's own order of groups and versions.
pub(crate) async fn find(api: &Api, pattern: &KindPattern) -> Result<Resource, ApiError> {
    let kind = pattern.kind.as_deref().ok_or(ApiError::UnknownKind)?;
    let group = kinds::group_of(pattern);
    let mut candidates = vec!["v1".to_owned()];
    if group != Some("") {
        candidates = api_versions(api).await?;
        candidates.retain(|api_version| {
            let (own_group, version) = split(api_version);
            group.is_none_or(|group| group == own_group)
                && pattern
                    .version
                    .as_ref()
                    .is_none_or(|wanted| wanted == version)
        });
    }
    let (mut answers, mut failure) = (ask_each(api, api.clone(), candidates), None);
    while let Some((api_version, answer)) = answers.next().await {
        match answer {
            Ok(all) => {
                if let Some(served) = all.iter().find(|it| it.kind == kind || it.resource == kind) {
                    let mut resource =
                        Resource::namespaced(&api_version, &served.kind, &served.resource);
                    resource.namespaced = served.namespaced;
                    return Ok(resource);
                }
            }
            Err(error @ ApiError::Transport(_)) => return Err(error),
            Err(error) if group.is_some() && error.status() == Some(StatusCode::FORBIDDEN) => {
                return Err(error);
            }
            // The search goes on, so that one broken group does not hide the others.
            Err(cause) => {
                let cause = Box::new(cause);
                failure.get_or_insert(ApiError::Discovery { api_version, cause });
            }
        }
    }
    Err(failure.unwrap_or(ApiError::UnknownKind))
}

async fn api_versions(api: &Api) -> Result<Vec<String>, ApiError> {
    let listed = api
        .read(&Request::get("/apis"))
        .await
        .map_err(|error| match error.status() {
            // Callers take a plain 404 to mean that their kind is not served.
            Some(StatusCode::NOT_FOUND) => ApiError::Malformed,
            _ => error,
        });
    let listed: APIGroupList = parse(&listed?)?;
    let versions = listed.groups.into_iter().flat_map(|group| group.versions);
    let versions = versions.map(|version| version.group_version);
    Ok(std::iter::once("v1".to_owned()).chain(versions).collect())
}

/// What each group version serves, in the order given. Groups that are not
/// Kubernetes' own are asked through `extensions`.
fn ask_each(
    built_in: &Api,
    extensions: Api,
    api_versions: Vec<String>,
) -> impl Stream<Item = (String, Result<Vec<Served>, ApiError>)> {
    let ask = move |api_version: String| {
        let api = match kinds::is_built_in_group(split(&api_version).0) {
            true => built_in.clone(),
            false => extensions.with_timeout(GROUP_TIMEOUT),
        };
        async move {
            let answer = resources(&api, &api_version).await;
            (api_version, answer)
        }
    };
    stream::iter(api_versions).map(ask).buffered(GROUPS_AT_ONCE)
}

async fn resources(api: &Api, api_version: &str) -> Result<Vec<Served>, ApiError> {
    let listed: APIResourceList = parse(&api.read(&Request::get(root(api_version))).await?)?;
    let (group, version) = split(api_version);
    let served = listed.resources.iter().filter_map(|entry| {
        let (resource, subresource) = entry.name.split_once('/').unzip();
        let resource = resource.unwrap_or(&entry.name);
        let parent = listed.resources.iter().find(|it| it.name == resource)?;
        Some(Served {
            group: group.to_owned(),
            version: version.to_owned(),
            resource: resource.to_owned(),
            kind: parent.kind.clone(),
            namespaced: parent.namespaced,
            subresource: subresource.map(|name| Subresource {
                name: name.to_owned(),
                group: entry.group.clone().unwrap_or_else(|| group.to_owned()),
                kind: entry.kind.clone(),
            }),
        })
    });
    Ok(served.collect())
}

impl FromIterator<Served> for Discovery {
    /// A discovery that needs no cluster. Give preferred versions first.
    fn from_iter<I: IntoIterator<Item = Served>>(served: I) -> Self {
        Self {
            api_versions: vec![String::new()],
            served: [(String::new(), Vec::from_iter(served))].into(),
            ..Self::default()
        }
    }
}
