//! Requests that get an HTTP error rather than a verdict.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use usher_pipeline::ReviewError;

use crate::body::LIMIT;
use crate::reply::printable;

/// A parser's message can quote a misplaced value, of any length.
const LONGEST_MESSAGE: usize = 300;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("the body is larger than {} MiB", LIMIT >> 20)]
    TooLarge,
    #[error("the review needs more memory than --max-inflight-bytes allows")]
    TooCostly,
    #[error("overloaded: --max-requests are in flight")]
    OutOfRequests,
    #[error("overloaded: --max-inflight-bytes are in use")]
    OutOfBytes,
    #[error("the body ended early")]
    Truncated,
    #[error("the body did not arrive in time")]
    Slow,
    #[error("the timeout parameter must be a positive duration, such as 10s")]
    BadTimeout,
    #[error("{}", explain(.0))]
    Review(#[from] ReviewError),
    #[error("the policies are still loading")]
    Loading,
}

impl Rejection {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge | Self::TooCostly => StatusCode::PAYLOAD_TOO_LARGE,
            Self::OutOfRequests | Self::OutOfBytes => StatusCode::TOO_MANY_REQUESTS,
            Self::Slow => StatusCode::REQUEST_TIMEOUT,
            Self::Truncated | Self::BadTimeout | Self::Review(_) => StatusCode::BAD_REQUEST,
            Self::Loading => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// One of a few fixed words, for metrics.
    pub(crate) fn outcome(&self) -> &'static str {
        match self {
            Self::TooLarge | Self::TooCostly => "too-large",
            Self::OutOfRequests | Self::OutOfBytes => "shed",
            Self::Slow => "slow",
            Self::Truncated | Self::BadTimeout | Self::Review(_) => "malformed",
            Self::Loading => "unready",
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.status(), format!("{self}\n")).into_response()
    }
}

/// Serde quotes a string that stands where something else should. That may be
/// a whole object that was encoded twice, so it is left out.
fn explain(error: &ReviewError) -> String {
    let mut message = error.to_string();
    if let (Some(start), Some(end)) = (message.find("string \""), message.rfind('"')) {
        message.replace_range(start..=end, "string");
    }
    message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
    printable(message)
}
