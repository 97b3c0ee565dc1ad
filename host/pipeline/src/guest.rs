//! A policy's code, as the pipeline sees it.

use std::collections::BTreeMap;
use std::time::Instant;

use futures::future::BoxFuture;
use usher_contract::{Edit, EditError, Finding, InvalidPath};

use crate::{ByteSize, LookupRecord, LookupScope, Mode, Timeout};

/// A configured policy that starts every evaluation from clean state.
pub trait Guest: Send + Sync {
    /// Judges one request. This must return by the call's deadline.
    fn evaluate<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Evaluation>;
}

/// What a guest is given: the JSON documents of the contract.
pub struct Call<'a> {
    pub context: &'a str,
    pub object: Option<&'a str>,
    pub old_object: Option<&'a str>,
    pub lookups: LookupScope,
    /// When the whole request must be answered.
    pub deadline: Instant,
}

/// When to stop waiting, for a lookup or a turn: half of the time that is left
/// is kept for the policies that have yet to run.
pub fn halfway_to(deadline: Instant) -> Instant {
    deadline - deadline.saturating_duration_since(Instant::now()) / 2
}

/// What came of a call.
#[derive(Debug)]
pub struct Evaluation {
    pub result: Result<Outcome, PolicyError>,
    pub logs: Vec<LogLine>,
    pub lookups: Vec<LookupRecord>,
    /// Bytes of memory that the instance had at the end.
    pub memory: usize,
}

impl From<PolicyError> for Evaluation {
    fn from(error: PolicyError) -> Self {
        Self {
            result: Err(error),
            logs: Vec::new(),
            lookups: Vec::new(),
            memory: 0,
        }
    }
}

/// A guest's answer, not yet checked against the guards.
#[derive(Debug, Default)]
pub struct Outcome {
    pub edits: Vec<Edit>,
    pub findings: Vec<Finding>,
    /// Violations that the guest itself holds to a milder mode.
    pub lenient: Vec<(Finding, Mode)>,
    pub annotations: BTreeMap<String, String>,
    pub declined: Option<usher_contract::Declined>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
}

impl LogLevel {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
        }
    }
}

/// Something that a guest logged or wrote to stderr. The text is the guest's own.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct LogLine {
    pub level: LogLevel,
    pub message: String,
}

/// Why one policy could not judge one request.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PolicyError {
    #[error("it timed out after {0}")]
    Timeout(Timeout),
    #[error("it timed out at the request's deadline")]
    Deadline,
    #[error("it timed out waiting behind its other requests")]
    Queued,
    #[error("it is overloaded: too many requests are waiting for it")]
    Overloaded,
    #[error("it exceeded its memory limit of {0}")]
    Memory(ByteSize),
    #[error("it trapped: {0}")]
    Trap(String),
    #[error("its reply is too large: {0}")]
    ReplyTooLarge(String),
    #[error("its reply is malformed: {0}")]
    MalformedReply(String),
    #[error("{0}")]
    Reported(String),
    #[error("it made a bad lookup: {0}")]
    BadLookup(String),
    #[error("it edited {0}, which is outside its declared writes")]
    UndeclaredWrite(String),
    #[error("it edited {0}, which no policy may change")]
    ProtectedWrite(String),
    #[error(transparent)]
    BadEdit(#[from] EditError),
    #[error(transparent)]
    BadPath(#[from] InvalidPath),
    #[error("its namespaceSelector could not be checked: {0}")]
    Namespace(usher_contract::Unknown),
    #[error("it needs the workload that is being scaled, which could not be read: {0}")]
    Scaled(String),
    #[error("it is written for {wanted} and cannot judge {sent}; send the object as {wanted}")]
    Version { wanted: String, sent: String },
    #[error("it is not loaded: {0}")]
    NotLoaded(String),
}

impl PolicyError {
    /// One of a few fixed words, for metrics.
    pub fn class(&self) -> &'static str {
        match self {
            Self::Timeout(_) | Self::Deadline | Self::Queued => "timeout",
            Self::Overloaded => "overloaded",
            Self::Memory(_) => "memory",
            Self::Trap(_) => "trap",
            Self::Reported(_) => "reported",
            Self::BadLookup(_) | Self::Namespace(_) | Self::Scaled(_) => "lookup",
            Self::Version { .. } => "version",
            Self::NotLoaded(_) => "not-loaded",
            Self::ReplyTooLarge(_) | Self::MalformedReply(_) | Self::BadPath(_) => "reply",
            Self::UndeclaredWrite(_) | Self::ProtectedWrite(_) | Self::BadEdit(_) => "edit",
        }
    }
}
