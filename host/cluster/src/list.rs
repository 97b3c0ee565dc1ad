//! Reads every object of a kind, a page at a time.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use http::StatusCode;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use usher_contract::KindPattern;

use crate::api::{Api, Request, next_data};
use crate::items::Items;
use crate::json::{Object, parse};
use crate::resource::{Scope, encode};
use crate::{ApiError, Cluster, ListError, ObjectName, Resource};

/// Small, since the API server holds a page whole and a Secret can be a megabyte.
const PAGE_SIZE: usize = 100;

/// A list without its items.
#[derive(Deserialize)]
pub(crate) struct Outline {
    pub metadata: ListMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ListMetadata {
    pub resource_version: String,
    r#continue: String,
}

pub(crate) enum ListStep {
    Object(Object),
    /// The `continue` token expired, so every object is about to come again.
    Restarted,
    /// The list is complete, as of this `resourceVersion`.
    Done(String),
}

/// A list in progress.
pub(crate) struct Pager {
    pub resource: Arc<Resource>,
    query: String,
    /// What selects the next page.
    parameters: String,
    is_continued: bool,
    /// The page being read, and what has arrived of it but is not yet split into items.
    page: Option<(Body, Items, Bytes)>,
}

impl Pager {
    pub fn new(resource: Arc<Resource>, scope: &Scope) -> Self {
        Self {
            query: resource.query(scope),
            resource,
            parameters: format!("limit={PAGE_SIZE}"),
            is_continued: false,
            page: None,
        }
    }

    pub async fn next(&mut self, api: &Api) -> Result<ListStep, ApiError> {
        // Admission requests share this thread.
        tokio::task::yield_now().await;
        loop {
            let Some((body, items, unread)) = &mut self.page else {
                match api
                    .send(&Request::get(self.query.clone() + &self.parameters))
                    .await
                {
                    // As in client-go, the second try is not paged, so that it cannot expire.
                    Err(ApiError::Status(StatusCode::GONE)) if self.is_continued => {
                        (self.parameters, self.is_continued) = (String::new(), false);
                        return Ok(ListStep::Restarted);
                    }
                    response => {
                        self.page = Some((response?.into_body(), Items::default(), Bytes::new()))
                    }
                }
                continue;
            };
            let mut rest = &unread[..];
            let item = items.next(&mut rest);
            unread.advance(unread.len() - rest.len());
            if let Some(item) = item {
                return self.resource.receive(&item).map(ListStep::Object);
            }
            if let Some(data) = next_data(body, api.timeout).await? {
                *unread = data;
                continue;
            }
            let Outline { metadata } = parse(&items.outline)?;
            if metadata.r#continue.is_empty() {
                return Ok(ListStep::Done(metadata.resource_version));
            }
            self.parameters = format!(
                "limit={PAGE_SIZE}&continue={}",
                encode(&metadata.r#continue)
            );
            (self.page, self.is_continued) = (None, true);
        }
    }
}

/// Visits each object once, and returns the names of those that were truncated.
pub(crate) async fn visit(
    api: &Api,
    resource: Arc<Resource>,
    namespace: Option<&str>,
    mut each: impl FnMut(Value),
) -> Result<Vec<ObjectName>, ApiError> {
    let mut pager = Pager::new(resource, &Scope::namespace(namespace));
    let (mut seen, mut truncated) = (HashSet::new(), Vec::new());
    loop {
        match pager.next(api).await? {
            ListStep::Object(object) => {
                let name = ObjectName::of(&object.value);
                if seen.insert(name.to_string()) {
                    truncated.extend(object.is_truncated.then_some(name));
                    each(object.value);
                }
            }
            ListStep::Restarted => {}
            ListStep::Done(_) => return Ok(truncated),
        }
    }
}

/// Whether to ask again while the API server is away or overloaded.
#[derive(Clone, Copy)]
pub enum Retries {
    Usual,
    None,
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
        let resource = self.resource(&self.api, kind).await.map_err(failed)?;
        let truncated = (visit(&self.api, resource, namespace, each).await).map_err(failed)?;
        match truncated.is_empty() {
            true => Ok(()),
            false => Err(ListError::TooDeep(kind.clone(), truncated)),
        }
    }

    /// The objects of a namespace that have a label, for a controller that needs a few.
    pub async fn list_labelled(
        &self,
        resource: &Resource,
        namespace: &str,
        label: (&str, &str),
    ) -> Result<Vec<Value>, ApiError> {
        collect(
            &self.controller_api(),
            resource,
            Some(namespace),
            Some(label),
        )
        .await
    }

    /// A resource's objects in all namespaces, or those of them that have a label. It needs no discovery.
    pub async fn list_everywhere(
        &self,
        resource: &Resource,
        label: Option<(&str, &str)>,
        retries: Retries,
    ) -> Result<Vec<Value>, ListError> {
        let api = match retries {
            Retries::Usual => self.api.clone(),
            Retries::None => self.api.without_retries(),
        };
        let listed = collect(&api, resource, None, label).await;
        listed.map_err(|error| ListError::new(&resource.pattern(), &error))
    }

    /// The same, for a kind whose version has to be discovered.
    pub async fn list_kind(&self, kind: &KindPattern) -> Result<Vec<Value>, ListError> {
        let resource = crate::discovery::find(&self.api, kind).await;
        let resource = resource.map_err(|error| ListError::new(kind, &error))?;
        self.list_everywhere(&resource, None, Retries::Usual).await
    }
}

async fn collect(
    api: &Api,
    resource: &Resource,
    namespace: Option<&str>,
    label: Option<(&str, &str)>,
) -> Result<Vec<Value>, ApiError> {
    let mut pager = Pager::new(Arc::new(resource.clone()), &Scope::namespace(namespace));
    if let Some((label, value)) = label {
        pager.query += &format!("labelSelector={}%3D{}&", encode(label), encode(value));
    }
    let mut objects = Vec::new();
    loop {
        match pager.next(api).await? {
            ListStep::Object(object) => objects.push(object.value),
            ListStep::Restarted => objects.clear(),
            ListStep::Done(_) => return Ok(objects),
        }
    }
}
