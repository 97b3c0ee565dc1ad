//! Reads and writes one named object, as raw JSON: a typed round trip would
//! drop the fields that a newer Kubernetes adds.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode, header};
use serde_json::{Value, json};

use crate::api::{Api, Request};
use crate::json::Object;
use crate::resource::{Scope, encode, is_segment};
use crate::{ApiError, Cluster, Resource};

const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(10);

impl Cluster {
    /// Controllers try again by themselves, after reading afresh and checking that they still lead.
    pub(crate) fn controller_api(&self) -> Api {
        self.api.without_retries().with_timeout(CONTROLLER_TIMEOUT)
    }

    /// One object, which need not exist. A cluster-scoped kind ignores the
    /// namespace. Requests are not retried.
    pub fn object(&self, resource: &Resource, namespace: &str, name: &str) -> ObjectApi {
        ObjectApi::new(self.controller_api(), resource, namespace, name)
    }

    /// Like [`object`](Self::object), for a caller that would not soon try again by itself.
    pub fn object_with_retries(
        &self,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> ObjectApi {
        ObjectApi::new(self.api.clone(), resource, namespace, name)
    }
}

/// One named object. It gives a Secret with its values, so it must never answer a policy.
pub struct ObjectApi {
    api: Api,
    pub(crate) resource: Resource,
    namespace: String,
    name: String,
}

impl ObjectApi {
    pub(crate) fn new(api: Api, resource: &Resource, namespace: &str, name: &str) -> Self {
        Self {
            api,
            resource: resource.clone(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn kind(&self) -> &str {
        self.resource.kind()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn scope(&self) -> Scope {
        Scope {
            namespace: Some(self.namespace.clone()),
            name: Some(self.name.clone()),
        }
    }

    /// The object as it is stored, if it exists.
    pub async fn get(&self) -> Result<Option<Value>, ApiError> {
        let json = self.read(self.may_quote()).await?;
        json.map(|json| Object::parse(&json)?.complete())
            .transpose()
    }

    pub(crate) async fn read(&self, quotes_message: bool) -> Result<Option<Bytes>, ApiError> {
        if !is_segment(&self.name) || (self.resource.namespaced && !is_segment(&self.namespace)) {
            return Ok(None);
        }
        let mut request = Request::get(self.path());
        request.quotes_message = quotes_message;
        match self.api.read(&request).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            json => json.map(Some),
        }
    }

    /// Replaces an object that was read, or creates one that was not. False
    /// means that someone else wrote first.
    pub async fn write(&self, object: &Value) -> Result<bool, ApiError> {
        let (method, path) = match object["metadata"].get("resourceVersion") {
            Some(_) => (Method::PUT, self.path()),
            None => (
                Method::POST,
                self.resource.collection(Some(&self.namespace)),
            ),
        };
        self.change(method, path + "?fieldManager=usher", object)
            .await
    }

    /// Sends a new object through admission without storing it, and gives the
    /// warnings, even if a later step then refuses it.
    pub async fn dry_run(&self, object: &Value) -> Result<Vec<String>, ApiError> {
        let path = self.resource.collection(Some(&self.namespace)) + "?dryRun=All";
        let mut request = Request::new(Method::POST, path, Some(object));
        (request.quotes_message, request.wants_warnings) = (self.may_quote(), true);
        let response = self.api.send(&request).await?;
        let warnings = response.headers().get_all(header::WARNING).iter();
        Ok(warnings
            .filter_map(|it| Some(it.to_str().ok()?.to_owned()))
            .collect())
    }

    /// Sets the status of an object that was read. False means that it has changed or gone since.
    pub async fn write_status(&self, object: &Value, status: Value) -> Result<bool, ApiError> {
        let version = &object["metadata"]["resourceVersion"];
        let patch = json!({"metadata": {"resourceVersion": version}, "status": status});
        let path = self.path() + "/status?fieldManager=usher";
        match self.change(Method::PATCH, path, &patch).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(false),
            outcome => outcome,
        }
    }

    /// Deletes an object that was read. False means that it has changed since.
    pub async fn delete(&self, object: &Value) -> Result<bool, ApiError> {
        let version = &object["metadata"]["resourceVersion"];
        let options = json!({"preconditions": {"resourceVersion": version}});
        match self.change(Method::DELETE, self.path(), &options).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(true),
            outcome => outcome,
        }
    }

    /// Deletes whichever version is stored, if any is.
    pub async fn delete_any(&self) -> Result<(), ApiError> {
        self.delete(&Value::Null).await.map(drop)
    }

    /// False for a conflict.
    async fn change(&self, method: Method, path: String, body: &Value) -> Result<bool, ApiError> {
        let mut request = Request::new(method, path, Some(body));
        request.quotes_message = self.may_quote();
        match self.api.read(&request).await {
            Err(error) if error.status() == Some(StatusCode::CONFLICT) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// A validation error, or another webhook's denial, can repeat the object's values.
    fn may_quote(&self) -> bool {
        self.kind() != "Secret"
    }

    fn path(&self) -> String {
        let collection = self.resource.collection(Some(&self.namespace));
        format!("{collection}/{}", encode(&self.name))
    }
}
