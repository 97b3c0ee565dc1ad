//! A blocking HTTP client.

use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::Request;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::{Connection, Endpoint, PATIENCE, Response};

const JSON: &str = "application/json";

/// Drives connections between calls too, so that one closed by its server is
/// noticed before it is used again.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    runtime.expect("a tokio runtime")
});

/// A keep-alive client that threads can share. It never retries a request.
pub struct Client {
    endpoint: Endpoint,
    headers: Vec<(String, String)>,
    idle: Mutex<Vec<Connection>>,
}

impl Client {
    /// Connects on first use.
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            headers: Vec::new(),
            idle: Mutex::default(),
        }
    }

    /// Adds a header to every request.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sends a GET.
    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, JSON, "")
    }

    /// Whether a GET is answered with 2xx.
    pub fn is_ok(&self, path: &str) -> bool {
        (self.try_send("GET", path, JSON, "")).is_ok_and(|response| response.is_success())
    }

    /// Sends JSON by POST.
    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.send("POST", path, JSON, body.to_string())
    }

    /// Sends JSON by PUT.
    #[track_caller]
    pub fn put(&self, path: &str, body: &Value) -> Response {
        self.send("PUT", path, JSON, body.to_string())
    }

    /// Sends a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, path: &str, body: &Value) -> Response {
        self.send(
            "PATCH",
            path,
            "application/merge-patch+json",
            body.to_string(),
        )
    }

    /// Sends a DELETE.
    #[track_caller]
    pub fn delete(&self, path: &str) -> Response {
        self.send("DELETE", path, JSON, "")
    }

    /// Sends any request.
    #[track_caller]
    pub fn send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: impl Into<Bytes>,
    ) -> Response {
        match self.try_send(method, path, content_type, body) {
            Ok(response) => response,
            Err(error) => panic!("{method} {path} got no response: {error:?}"),
        }
    }

    /// Sends any request, where getting no response is a possible outcome.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: impl Into<Bytes>,
    ) -> io::Result<Response> {
        let mut request = Request::builder().method(method).uri(path);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let request = request
            .header("content-type", content_type)
            .body(body.into());
        let exchange = self.exchange(request.map_err(io::Error::other)?);
        RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, exchange).await? })
    }

    async fn exchange(&self, request: Request<Bytes>) -> io::Result<Response> {
        let mut connection = self.connection().await?;
        let response = connection.send(request).await?;
        // A server may hang up at any moment on a body that it did not read.
        if !matches!(response.status, 404 | 405 | 408 | 413 | 415 | 429 | 503) {
            self.idle().push(connection);
        }
        Ok(response)
    }

    async fn connection(&self) -> io::Result<Connection> {
        let next = || self.idle().pop();
        while let Some(mut idle) = next() {
            if idle.is_usable().await {
                return Ok(idle);
            }
        }
        self.endpoint.connect().await
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
