//! The resources that the API server serves.

use std::collections::BTreeSet;

use http::{HeaderValue, Request, StatusCode, header};
use serde_json::Value;

use crate::api::{ApiError, send};

/// Aggregated discovery: every group in one answer, and 304 if nothing changed.
const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                      application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

/// A resource or a subresource.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Served {
    pub(super) group: String,
    pub(super) resource: String,
    pub(super) kind: String,
    pub(super) subresource: Option<Subresource>,
}

#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Subresource {
    pub(super) name: String,
    /// The group and kind of its own requests, such as `autoscaling` and `Scale`.
    pub(super) group: String,
    pub(super) kind: String,
}

#[derive(Default)]
pub(super) struct Discovery([(Option<HeaderValue>, BTreeSet<Served>); 2]);

impl Discovery {
    pub(super) fn served(&self) -> impl Iterator<Item = &Served> {
        self.0.iter().flat_map(|(_, served)| served)
    }

    pub(super) async fn refresh(&mut self, client: &kube::Client) -> Result<(), ApiError> {
        for (path, (tag, served)) in ["/api", "/apis"].into_iter().zip(&mut self.0) {
            let mut request = Request::get(path).header(header::ACCEPT, ACCEPT);
            if let Some(tag) = tag {
                request = request.header(header::IF_NONE_MATCH, tag.clone());
            }
            let response = send(client, request, None).await?;
            if response.status() == StatusCode::NOT_MODIFIED {
                continue;
            }
            if response.body()["kind"] != "APIGroupDiscoveryList" {
                return Err(ApiError::Malformed);
            }
            // What was once served is kept: an API server that is starting, or
            // an aggregated API that is down, leaves out resources that exist.
            served.extend(items(&response.body()["items"]).flat_map(group));
            *tag = response.headers().get(header::ETAG).cloned();
        }
        Ok(())
    }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn group(group: &Value) -> Vec<Served> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let name = text(&group["metadata"]["name"]);
    let mut served = Vec::new();
    for resource in items(&group["versions"]).flat_map(|version| items(&version["resources"])) {
        let subresources = items(&resource["subresources"]).map(|sub| Subresource {
            name: text(&sub["subresource"]),
            group: Some(text(&sub["responseKind"]["group"]))
                .filter(|group| !group.is_empty())
                .unwrap_or_else(|| name.clone()),
            kind: text(&sub["responseKind"]["kind"]),
        });
        let parts = subresources.map(Some).chain([None]);
        served.extend(parts.map(|subresource| Served {
            group: name.clone(),
            resource: text(&resource["resource"]),
            kind: text(&resource["responseKind"]["kind"]),
            subresource,
        }));
    }
    served
}
