//! Sends requests to the API server: headers, time limits and retries.
//!
//! Bodies are read and parsed in this crate, because kube's typed helpers log a
//! response that they cannot parse, which for a Secret would be its values.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;

use crate::connect::TokenFile;
use crate::error::causes;
use crate::{ApiError, Backoff, json};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
/// As many as client-go makes.
const RETRIES: u32 = 10;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(1));
/// A request that is told to wait for longer than this fails at once.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// A request that can be sent more than once.
pub(crate) struct Request {
    method: Method,
    path: String,
    body: Bytes,
    pub headers: HeaderMap,
    /// Whether an error may quote the API server's message, which can repeat the object.
    pub quotes_message: bool,
    /// Whether a refusal that has warnings is returned like a success.
    pub wants_warnings: bool,
}

impl Request {
    pub fn new(method: Method, path: impl Into<String>, body: Option<&Value>) -> Self {
        let content_type = match method {
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let headers = [
            (header::ACCEPT, "application/json"),
            (header::CONTENT_TYPE, content_type),
            (
                header::USER_AGENT,
                concat!("usher/", env!("CARGO_PKG_VERSION")),
            ),
        ];
        let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
        Self {
            method,
            path: path.into(),
            body: body.map(Value::to_string).unwrap_or_default().into(),
            headers: headers.into_iter().collect(),
            quotes_message: false,
            wants_warnings: false,
        }
    }

    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path, None)
    }
}

/// A failed attempt, with the least time to wait if another is worth making.
struct Failure(ApiError, Option<Duration>);

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self(error, None)
    }
}

/// A client with a retry count and a time limit. Clones share their connections.
#[derive(Clone)]
pub(crate) struct Api {
    client: kube::Client,
    token_file: Option<Arc<TokenFile>>,
    retries: u32,
    /// For each attempt's headers, and again for its body.
    pub timeout: Duration,
}

impl Api {
    pub fn new(client: kube::Client, token_file: Option<TokenFile>) -> Self {
        Self {
            client,
            token_file: token_file.map(Arc::new),
            retries: RETRIES,
            timeout: RESPONSE_TIMEOUT,
        }
    }

    /// For a caller that has no time to wait, or that tries again by itself.
    pub fn without_retries(&self) -> Self {
        Self {
            retries: 0,
            ..self.clone()
        }
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            timeout,
            ..self.clone()
        }
    }

    /// Returns a successful response with its body unread. Throttling, a server
    /// error and a dropped connection are retried, and `Retry-After` is obeyed.
    pub async fn send(&self, request: &Request) -> Result<Response<Body>, ApiError> {
        let (mut backoff, mut retries) = (BACKOFF, self.retries);
        loop {
            match self.attempt(request).await {
                Ok(response) => return Ok(response),
                Err(Failure(_, Some(wait))) if retries > 0 && wait <= LONGEST_RETRY_AFTER => {
                    retries -= 1;
                    tokio::time::sleep(wait.max(backoff.next_delay())).await;
                }
                Err(Failure(error, _)) => return Err(error),
            }
        }
    }

    /// Returns the body of a successful response.
    pub async fn read(&self, request: &Request) -> Result<Bytes, ApiError> {
        self.collect(self.send(request).await?).await
    }

    async fn collect(&self, response: Response<Body>) -> Result<Bytes, ApiError> {
        let body = within(self.timeout, response.into_body().collect_bytes()).await?;
        body.map_err(ApiError::transport)
    }

    async fn attempt(&self, request: &Request) -> Result<Response<Body>, Failure> {
        let mut outgoing = http::Request::new(Body::from(request.body.clone()));
        *outgoing.method_mut() = request.method.clone();
        *outgoing.uri_mut() = request.path.parse().map_err(ApiError::transport)?;
        *outgoing.headers_mut() = request.headers.clone();
        if let Some(file) = &self.token_file {
            (outgoing.headers_mut()).insert(header::AUTHORIZATION, file.authorization());
        }
        // A write that failed midway may have been stored, so it is not sent again.
        let is_read = request.method == Method::GET;
        let response = within(self.timeout, self.client.send(outgoing)).await?;
        let response = response.map_err(|error| {
            let retry = (is_read && was_connected(&error)).then_some(Duration::ZERO);
            Failure(ApiError::transport(error), retry)
        })?;
        let status = response.status();
        let is_warned = request.wants_warnings
            && status.is_client_error()
            && response.headers().contains_key(header::WARNING);
        if status.is_success() || status == StatusCode::NOT_MODIFIED || is_warned {
            return Ok(response);
        }
        let mut error = ApiError::Status(status);
        let is_retried =
            status == StatusCode::TOO_MANY_REQUESTS || (is_read && error.is_transient());
        let retry = is_retried.then(|| retry_after(response.headers()).unwrap_or_default());
        if request.quotes_message {
            let body: Value = json::parse(&self.collect(response).await?).unwrap_or_default();
            let message = body["message"].as_str().unwrap_or_default();
            error = ApiError::Rejected(status, message.to_owned());
        }
        Err(Failure(error, retry))
    }
}

/// Whether a connection broke, as against one that could not be made.
fn was_connected(error: &kube::Error) -> bool {
    let mut errors = causes(error).filter_map(|cause| cause.downcast_ref());
    errors.any(|error: &hyper_util::client::legacy::Error| !error.is_connect())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    seconds.parse().ok().map(Duration::from_secs)
}

/// The next part of a body, if it comes within the limit.
pub(crate) async fn next_data(body: &mut Body, limit: Duration) -> Result<Option<Bytes>, ApiError> {
    let frame = within(limit, body.frame()).await?.transpose();
    Ok((frame.map_err(ApiError::transport)?).map(|frame| frame.into_data().unwrap_or_default()))
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = T>,
) -> Result<T, ApiError> {
    let outcome = tokio::time::timeout(limit, work).await;
    outcome.map_err(|_| ApiError::TimedOut)
}
