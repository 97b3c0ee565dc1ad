//! Reads and writes one Report.

use std::time::Duration;

use http::{Method, Request};
use serde_json::Value;

use super::Error;

const ROOT: &str = "/apis/openreports.io/v1alpha1";
const TIMEOUT: Duration = Duration::from_secs(30);

/// None if the API server has no such thing.
async fn send(
    client: &kube::Client,
    method: Method,
    path: &str,
    body: Option<&Value>,
) -> Result<Option<Value>, Error> {
    let failed = |error| Error::Api(Box::new(error));
    let may_be_missing = matches!(method, Method::GET | Method::DELETE);
    let request = (Request::builder().method(method).uri(path))
        .header(http::header::CONTENT_TYPE, "application/json")
        .body(body.map_or_else(Vec::new, |body| body.to_string().into_bytes()))
        .map_err(|error| failed(kube::Error::HttpError(error)))?;
    let answer = tokio::time::timeout(TIMEOUT, client.request(request)).await;
    match answer.map_err(|_| Error::TimedOut)? {
        Err(kube::Error::Api(status)) if status.code == 404 && may_be_missing => Ok(None),
        answer => answer.map(Some).map_err(failed),
    }
}

pub(super) async fn require_crd(client: &kube::Client) -> Result<(), Error> {
    let served = send(client, Method::GET, ROOT, None).await?;
    let served = served.unwrap_or_default();
    let mut resources = served["resources"].as_array().into_iter().flatten();
    let found = resources.find(|resource| resource["name"] == "reports");
    found.map(drop).ok_or(Error::NoCrd)
}

pub(super) struct Store {
    client: kube::Client,
    collection: String,
    path: String,
}

impl Store {
    pub fn new(client: kube::Client, namespace: &str, name: &str) -> Self {
        let collection = format!("{ROOT}/namespaces/{namespace}/reports");
        Self {
            client,
            path: format!("{collection}/{name}"),
            collection,
        }
    }

    pub async fn get(&self) -> Result<Option<Value>, Error> {
        send(&self.client, Method::GET, &self.path, None).await
    }

    /// Creates a new Report, replaces one that was read or, given none, deletes it.
    pub async fn put(&self, report: Option<Value>) -> Result<(), Error> {
        let (method, path) = match &report {
            None => (Method::DELETE, &self.path),
            Some(new) if new["metadata"]["uid"].is_null() => (Method::POST, &self.collection),
            Some(_) => (Method::PUT, &self.path),
        };
        let path = format!("{path}?fieldManager=usher");
        let answer = send(&self.client, method, &path, report.as_ref()).await;
        answer.map(drop)
    }
}
