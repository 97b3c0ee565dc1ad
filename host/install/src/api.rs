//! Requests to the API server, as raw JSON.
//!
//! A typed round trip would drop newer fields, and kube's own helpers log a
//! response that they cannot parse, which here could be a private key.

use std::error::Error;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use http::{Method, Request, Response, StatusCode, header};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::client::Body;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Config, watcher};
use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {0}: {1}")]
    Status(StatusCode, String),
    #[error("the API server's answer is not the JSON that was expected")]
    Malformed,
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("the API server cannot be reached: {0}")]
    Transport(String),
}

impl ApiError {
    pub fn is(&self, code: StatusCode) -> bool {
        matches!(self, Self::Status(status, _) if *status == code)
    }

    fn transport(error: impl Error + 'static) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
        Self::Transport(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

/// Sends a request. An answer of 400 or above is an error.
pub(crate) async fn send(
    client: &kube::Client,
    request: http::request::Builder,
    body: Option<&Value>,
) -> Result<Response<Value>, ApiError> {
    let body = body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into());
    let request = request.header(header::CONTENT_TYPE, "application/json");
    let request = request.body(body).map_err(ApiError::transport)?;
    let exchange = async {
        let (head, body) = client.send(request).await?.into_parts();
        Ok::<_, kube::Error>((head, body.collect_bytes().await?))
    };
    let answer = tokio::time::timeout(TIMEOUT, exchange).await;
    let (head, body) = (answer.map_err(|_| ApiError::TimedOut)?).map_err(ApiError::transport)?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    if head.status.as_u16() >= 400 {
        let message = body["message"].as_str().unwrap_or_default();
        return Err(ApiError::Status(head.status, message.to_owned()));
    }
    if !body.is_object() && head.status != StatusCode::NOT_MODIFIED {
        return Err(ApiError::Malformed);
    }
    Ok(Response::from_parts(head, body))
}

/// One named object of a `v1` kind.
pub struct Remote {
    pub(crate) client: kube::Client,
    pub(crate) name: String,
    resource: ApiResource,
    collection: kube::Api<DynamicObject>,
}

impl Remote {
    pub fn new(
        client: &kube::Client,
        (group, kind): (&str, &str),
        namespace: Option<&str>,
        name: &str,
    ) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let collection = match namespace {
            Some(namespace) => kube::Api::namespaced_with(client.clone(), namespace, &resource),
            None => kube::Api::all_with(client.clone(), &resource),
        };
        Self {
            client: client.clone(),
            name: name.to_owned(),
            resource,
            collection,
        }
    }

    pub(crate) fn kind(&self) -> &str {
        &self.resource.kind
    }

    pub async fn get(&self) -> Result<Option<Value>, ApiError> {
        let path = format!("{}/{}", self.collection.resource_url(), self.name);
        match send(&self.client, Request::get(path), None).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            outcome => Ok(Some(outcome?.into_body())),
        }
    }

    /// Replaces an object that was read, or creates one that was not. False
    /// means that someone else wrote first.
    pub async fn write(&self, object: &Value) -> Result<bool, ApiError> {
        let collection = self.collection.resource_url();
        let (method, path) = match object["metadata"].get("resourceVersion") {
            Some(_) => (Method::PUT, format!("{collection}/{}", self.name)),
            None => (Method::POST, collection.to_owned()),
        };
        let request = (Request::builder().method(method)).uri(path + "?fieldManager=usher");
        match send(&self.client, request, Some(object)).await {
            Err(error) if error.is(StatusCode::CONFLICT) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Deletes an object that was read. False means that it has changed since.
    pub async fn delete(&self, object: &Value) -> Result<bool, ApiError> {
        let path = format!("{}/{}", self.collection.resource_url(), self.name);
        let version = &object["metadata"]["resourceVersion"];
        let options = json!({"preconditions": {"resourceVersion": version}});
        match send(&self.client, Request::delete(path), Some(&options)).await {
            Err(error) if error.is(StatusCode::CONFLICT) => Ok(false),
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(true),
            outcome => outcome.map(|_| true),
        }
    }

    /// Yields whenever the object may have changed.
    pub(crate) fn changes(&self) -> BoxStream<'static, ()> {
        type Metadata = kube::core::PartialObjectMeta<DynamicObject>;
        let (client, resource) = (self.client.clone(), &self.resource);
        let api = match self.collection.namespace() {
            Some(namespace) => kube::Api::<Metadata>::namespaced_with(client, namespace, resource),
            None => kube::Api::all_with(client, resource),
        };
        let only = Config::default().fields(&format!("metadata.name={}", self.name));
        watcher(api, only).default_backoff().map(drop).boxed()
    }
}
