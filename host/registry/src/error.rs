//! Errors of pushing and pulling. No message holds a credential.

use std::path::PathBuf;

use crate::Digest;

/// A push or a pull that failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}; write oci://HOST/REPOSITORY:TAG or oci://HOST/REPOSITORY@sha256:DIGEST")]
    Reference(&'static str),
    #[error("cannot use {0}: {1}")]
    File(PathBuf, String),
    #[error("the credential helper docker-credential-{0} failed: {1}")]
    Helper(String, String),
    #[error("cannot reach {0}: {1}")]
    Unreachable(String, String),
    #[error("the certificate of {0} is not trusted ({1}); name its CA with --registry-ca")]
    Untrusted(String, String),
    #[error(
        "{0} answered in something other than TLS; if it speaks plain HTTP, allow that with --registry-plain-http"
    )]
    NotTls(String),
    #[error("the registry points to {0}, which is not HTTPS")]
    Insecure(String),
    #[error("{0} refused access (unauthorized): {1}")]
    Unauthorized(String, &'static str),
    #[error("{0} was not found in the registry")]
    NotFound(String),
    #[error("the registry answered {0}{1}")]
    Status(u16, String),
    #[error("the registry's answer makes no sense: {0}")]
    Protocol(String),
    #[error("{0} is too large: the limit is {mebibytes} MiB", mebibytes = .1 >> 20)]
    TooLarge(&'static str, u64),
    #[error("digest mismatch: expected {expected}, but the registry sent {actual}")]
    Altered { expected: Digest, actual: Digest },
    #[error("it is not a Wasm artifact: {0}")]
    NotWasm(String),
    #[error("the public key for its signature cannot be used: {0}")]
    Key(&'static str),
    #[error("it is unsigned: the registry has no cosign signature for {0}")]
    Unsigned(Digest),
    #[error("no signature of {0} is valid: {1}")]
    BadSignature(Digest, &'static str),
}

impl Error {
    /// Whether the fault is in what was asked for, and not in the way to the registry.
    pub fn is_about_the_artifact(&self) -> bool {
        use Error::*;
        matches!(
            self,
            Reference(_)
                | NotFound(_)
                | TooLarge(..)
                | NotWasm(_)
                | Key(_)
                | Unsigned(_)
                | BadSignature(..)
        )
    }

    /// Whether the registry could not be asked at all, as against what it holds being wrong.
    pub fn is_about_the_way(&self) -> bool {
        !self.is_about_the_artifact() && !matches!(self, Self::Protocol(_) | Self::Altered { .. })
    }

    /// Whether the registry failed to answer, as opposed to saying no.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable(..) | Self::Status(429 | 500.., _))
    }
}

/// A registry's text, made fit for one line of a message.
pub(crate) fn excerpt(text: &str) -> String {
    let kept = text.chars().take(200);
    kept.map(|c| if c.is_control() { ' ' } else { c }).collect()
}
