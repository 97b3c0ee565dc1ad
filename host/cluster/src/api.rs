//! GET requests to the API server.
//!
//! kube's own helpers log a response that they cannot parse, which for a
//! Secret would be its values. So bodies are read and parsed here.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use usher_contract::Unknown;

use crate::discovery::Resource;
use crate::items::Items;

/// Small, since the API server holds a page whole and a Secret can be a megabyte.
const PAGE_SIZE: usize = 100;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

/// Why the API server gave no usable answer. None quotes a response.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum ApiError {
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
struct Page {
    metadata: PageMetadata,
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
        let request = http::Request::get(path).header(http::header::ACCEPT, "application/json");
        Ok(self.send(request, None).await?.into_body())
    }

    pub(crate) async fn send(
        &self,
        request: http::request::Builder,
        body: Option<&Value>,
    ) -> Result<http::Response<Body>, ApiError> {
        let request = request
            .header(http::header::CONTENT_TYPE, "application/json")
            .header(
                http::header::USER_AGENT,
                concat!("usher/", env!("CARGO_PKG_VERSION")),
            )
            .body(body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into()))
            .map_err(ApiError::transport)?;
        let response = within(RESPONSE_TIMEOUT, self.0.send(request)).await?;
        let response = response.map_err(ApiError::transport)?;
        match response.status() {
            status if status.is_success() || status == StatusCode::NOT_MODIFIED => Ok(response),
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
        let first = format!("{}limit={PAGE_SIZE}", resource.query(namespace));
        let mut path = first.clone();
        loop {
            let (mut body, mut items) = (self.open(&path).await?, Items::default());
            while let Some(data) = next_data(&mut body, RESPONSE_TIMEOUT).await? {
                let mut data = &data[..];
                while let Some(item) = items.next(&mut data) {
                    visit(resource.receive(parse(&item)?));
                    // Admission requests share this thread.
                    tokio::task::yield_now().await;
                }
            }
            let Page { metadata } = parse(&items.outline)?;
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            path = format!("{first}&continue={}", encode(&metadata.r#continue));
        }
    }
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
