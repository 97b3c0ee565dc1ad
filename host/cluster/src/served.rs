//! Every resource that the API server serves.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::{HeaderValue, Request, StatusCode, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};

use crate::Cluster;
use crate::api::{Api, ApiError, parse, within};
use crate::discovery::root;

/// Asks for aggregated discovery, whose ETag changes whenever any group does.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,\
                          application/json";
/// How long a broken aggregated API can hold up the others.
const GROUP_TIMEOUT: Duration = Duration::from_secs(5);
const GROUPS_AT_ONCE: usize = 8;

/// One version of a resource or a subresource.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Served {
    pub group: String,
    pub version: String,
    pub resource: String,
    pub kind: String,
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
    /// Those that did not answer. They keep what they had, and are asked again.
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
        let mut request = Request::get("/apis").header(header::ACCEPT, AGGREGATED);
        if let Some(etag) = &self.etag {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        let response = api.send(request, None).await?;
        let mut due = self.failed.clone();
        if response.status() != StatusCode::NOT_MODIFIED {
            due = api_versions(api).await?;
            // An API server that is starting leaves out groups that exist.
            let is_listed = |old: &String| due.iter().any(|it| split(it).0 == split(old).0);
            let unlisted = self.api_versions.iter().filter(|old| !is_listed(old));
            self.api_versions = due.iter().chain(unlisted).cloned().collect();
        }
        let ask = |api_version: String| async move {
            let answer = within(GROUP_TIMEOUT, resources(api, &api_version)).await;
            (api_version, answer.flatten())
        };
        let answers: Vec<_> = (stream::iter(due)
            .map(ask)
            .buffered(GROUPS_AT_ONCE)
            .collect())
        .await;
        self.failed.clear();
        for (api_version, answer) in answers {
            match answer {
                Ok(served) => drop(self.served.insert(api_version, served)),
                Err(_) => self.failed.push(api_version),
            }
        }
        self.etag = response
            .headers()
            .get(header::ETAG)
            .cloned()
            .or(self.etag.take());
        Ok(())
    }
}

fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

async fn api_versions(api: &Api) -> Result<Vec<String>, ApiError> {
    let listed: APIGroupList = parse(&api.read("/apis").await?)?;
    let versions = listed.groups.into_iter().flat_map(|group| group.versions);
    let versions = versions.map(|version| version.group_version);
    Ok(std::iter::once("v1".to_owned()).chain(versions).collect())
}

async fn resources(api: &Api, api_version: &str) -> Result<Vec<Served>, ApiError> {
    let listed: APIResourceList = parse(&api.read(&root(api_version)).await?)?;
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
            subresource: subresource.map(|name| Subresource {
                name: name.to_owned(),
                group: entry.group.clone().unwrap_or_else(|| group.to_owned()),
                kind: entry.kind.clone(),
            }),
        })
    });
    Ok(served.collect())
}
