//! Why a request or a list failed.

use std::error::Error;

use http::StatusCode;
use kube::client::AuthError;
use usher_contract::{KindPattern, Unknown};

use crate::ObjectName;

/// Why the API server gave no usable answer.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {0}")]
    Status(StatusCode),
    /// A status with the API server's message. Requests about Secrets never give this.
    #[error("the API server answered {0}: {1}")]
    Rejected(StatusCode, String),
    /// Discovery succeeded, and the kind is not there.
    #[error("the API server serves no such kind")]
    UnknownKind,
    /// A group version did not say what it serves, so the kind may well exist.
    #[error("discovery of {api_version} failed: {cause}")]
    Discovery {
        api_version: String,
        cause: Box<Self>,
    },
    #[error("the API server's answer is not the JSON that was expected")]
    Malformed,
    #[error("the object is nested too deeply to be read")]
    TooDeep,
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("the API server cannot be reached: {0}")]
    Transport(String),
}

impl ApiError {
    /// The HTTP status, if the API server answered.
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Status(status) | Self::Rejected(status, _) => Some(*status),
            _ => None,
        }
    }

    /// The reason that a policy is given.
    pub(crate) fn reason(&self) -> Unknown {
        match self {
            Self::Status(StatusCode::FORBIDDEN) => Unknown::Forbidden,
            Self::TimedOut => Unknown::TimedOut,
            _ => Unknown::Unavailable,
        }
    }

    /// Whether waiting will not help until someone changes RBAC or installs the kind.
    pub(crate) fn is_refusal(&self) -> bool {
        let code = self.status().map(|status| status.as_u16());
        *self == Self::UnknownKind || matches!(code, Some(403..=405))
    }

    /// Whether the API server is away or overloaded, so that the same request may work later.
    pub fn is_transient(&self) -> bool {
        let code = self.status().map(|status| status.as_u16());
        matches!(self, Self::Transport(_) | Self::TimedOut)
            || matches!(code, Some(429 | 500 | 502..=504))
    }

    pub(crate) fn transport(error: impl Error + 'static) -> Self {
        Self::Transport(root_cause(&error))
    }
}

pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |cause| (*cause).source())
}

/// The innermost cause, since the layers above it only say "client error". An
/// exec plugin's standard output is left out, because it holds the credentials.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    match causes(error).find_map(|cause| cause.downcast_ref()) {
        Some(AuthError::AuthExecParse(_)) => {
            "the exec plugin printed no valid ExecCredential".to_owned()
        }
        Some(AuthError::AuthExecRun { cmd, out }) => {
            let stderr = String::from_utf8_lossy(&out.stderr);
            format!("the exec plugin {cmd} failed ({}) {stderr}", out.status)
                .trim()
                .to_owned()
        }
        Some(error) => error.to_string(),
        None => causes(error).last().unwrap_or(error).to_string(),
    }
}

/// Why a kind could not be listed, or not in full.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum ListError {
    /// RBAC does not allow it.
    #[error("cannot list {0}: forbidden")]
    Forbidden(KindPattern),
    /// The cluster has no such kind.
    #[error("cannot list {0}: the API server serves no such kind")]
    NotServed(KindPattern),
    /// Every object was visited, but these ones without their deepest levels.
    #[error("cannot list {0} in full: nested too deeply: {names}", names = joined(.1))]
    TooDeep(KindPattern, Vec<ObjectName>),
    /// Anything else. Some objects may have been visited.
    #[error("cannot list {0}: {1}")]
    Failed(KindPattern, String),
}

fn joined(names: &[ObjectName]) -> String {
    Vec::from_iter(names.iter().map(ToString::to_string)).join(", ")
}

impl ListError {
    pub(crate) fn new(kind: &KindPattern, error: &ApiError) -> Self {
        let kind = kind.clone();
        match error {
            ApiError::Status(StatusCode::FORBIDDEN) => Self::Forbidden(kind),
            ApiError::UnknownKind | ApiError::Status(StatusCode::NOT_FOUND) => {
                Self::NotServed(kind)
            }
            _ => Self::Failed(kind, error.to_string()),
        }
    }
}
