//! GET requests to the API server.
//!
//! kube's own helpers log a response that they cannot parse, which for a
//! Secret would be its values. So bodies are read and parsed here.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use usher_contract::Unknown;

use crate::discovery::Resource;

/// Small, since a page is held whole and a Secret can be a megabyte.
const PAGE_SIZE: usize = 100;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

/// Why the API server gave no usable answer. None quotes a response.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("the API server answered {0}")]
    Status(StatusCode),
    #[error("the API server serves no such kind")]
    UnknownKind,
    #[error("the API server's answer is not the JSON that was expected")]
    Malformed,
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("the API server cannot be reached: {0}")]
    Transport(String),
}

impl ApiError {
    /// The reason that a policy is given.
    pub(crate) fn reason(&self) -> Unknown {
        match self {
            Self::Status(StatusCode::FORBIDDEN) => Unknown::Forbidden,
            Self::TimedOut => Unknown::TimedOut,
            _ => Unknown::Unavailable,
        }
    }

    /// Whether waiting will not help until someone changes the cluster.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::UnknownKind
                | Self::Status(
                    StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED
                )
        )
    }

    /// Reports the innermost cause: the layers above it only say "client error".
    pub(crate) fn transport(error: impl Error) -> Self {
        let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        Self::Transport(cause.map_or_else(|| error.to_string(), ToString::to_string))
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(json).map_err(|_| ApiError::Malformed)
}

/// Percent-encodes one path segment or query value.
pub(crate) fn encode(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'.' | b'_' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    r#continue: String,
}

pub(crate) struct Api(pub(crate) kube::Client);

impl Api {
    /// Starts a request, and returns the body of a successful response.
    pub(crate) async fn open(&self, path: &str) -> Result<Body, ApiError> {
        let request = http::Request::get(path)
            .header(http::header::ACCEPT, "application/json")
            .header(
                http::header::USER_AGENT,
                concat!("usher/", env!("CARGO_PKG_VERSION")),
            )
            .body(Body::empty())
            .map_err(ApiError::transport)?;
        let response = within(RESPONSE_TIMEOUT, self.0.send(request)).await?;
        let response = response.map_err(ApiError::transport)?;
        match response.status() {
            StatusCode::OK => Ok(response.into_body()),
            status => Err(ApiError::Status(status)),
        }
    }

    pub(crate) async fn read(&self, path: &str) -> Result<Bytes, ApiError> {
        let body = self.open(path).await?;
        let bytes = within(RESPONSE_TIMEOUT, body.collect_bytes()).await?;
        bytes.map_err(ApiError::transport)
    }

    /// Visits every object, reduced, and returns the version to watch from.
    pub(crate) async fn list(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        mut visit: impl FnMut(Value),
    ) -> Result<String, ApiError> {
        let first = format!("{}?limit={PAGE_SIZE}", resource.path(namespace));
        let mut path = first.clone();
        loop {
            let body = self.read(&path).await?;
            let Page { metadata, items } = parse(&body)?;
            for item in items.unwrap_or_default() {
                visit(resource.receive(parse(item.get().as_bytes())?));
                // Admission requests share this thread.
                tokio::task::yield_now().await;
            }
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            path = format!("{first}&continue={}", encode(&metadata.r#continue));
        }
    }
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = T>,
) -> Result<T, ApiError> {
    let outcome = tokio::time::timeout(limit, work).await;
    outcome.map_err(|_| ApiError::TimedOut)
}
