//! What the pipeline decided, and how it got there.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use usher_contract::rule::{ERROR_RULE, UNKNOWN_NAMESPACE_RULE};
use usher_contract::{Phase, pointer};

use crate::patch::Operation;
use crate::{LogLine, LookupRecord, PolicyError, Skip};

pub(crate) const WOULD_CHANGE_RULE: &str = "would-change";
/// The rules that the host reports in a policy's name.
pub const HOST_RULES: [&str; 3] = [ERROR_RULE, WOULD_CHANGE_RULE, UNKNOWN_NAMESPACE_RULE];

/// The answer to a request.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The mutated object. None when nothing changed.
    pub object: Option<Value>,
    /// The least patch that makes those changes to the request's object.
    pub patch: Vec<Operation>,
    /// Which policy changed which field, in order.
    pub changes: Vec<FieldChange>,
    pub findings: Vec<Finding>,
    /// Text for the API server's audit log, by `policy/key`.
    pub annotations: BTreeMap<String, String>,
    /// Every policy of the phases that ran, whether it matched or not.
    pub runs: Vec<Run>,
}

impl Verdict {
    /// Whether nothing denies the request.
    pub fn allowed(&self) -> bool {
        self.findings.iter().all(|f| f.action != Action::Deny)
    }

    /// The findings with this action.
    pub fn findings_to(&self, action: Action) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |f| f.action == action)
    }
}

/// A field that a policy set or removed.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct FieldChange {
    pub policy: Arc<str>,
    pub path: String,
}

/// What a finding does to the request.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Refuses it.
    Deny,
    /// Tells the client.
    Warn,
    /// Is only recorded.
    Audit,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
            Self::Audit => "audit",
        }
    }
}

/// A policy's finding, after its mode and the guards have had their say.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Finding {
    pub policy: Arc<str>,
    pub rule: String,
    pub action: Action,
    /// A JSON Pointer into the object.
    pub path: Option<String>,
    /// The policy's own text, which may hold any character.
    pub message: String,
    /// The Exception object that lets it through, as `NAMESPACE/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exception: Option<String>,
    #[serde(skip)]
    pub urgency: Urgency,
}

/// Which findings a client most needs to hear of, where there is no room for all.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Urgency {
    /// A policy could not judge the request.
    Unjudged,
    Violation,
    Advice,
    /// A violation that is old or excepted.
    Waived,
}

/// `policy/rule: field: message`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}: ", self.policy, self.rule)?;
        if let Some(path) = &self.path {
            write!(f, "{}: ", pointer::to_field(path))?;
        }
        f.write_str(&self.message)
    }
}

/// One policy's part in a request.
#[derive(Clone, Debug)]
pub struct Run {
    pub policy: Arc<str>,
    pub phase: Phase,
    pub outcome: RunOutcome,
    pub elapsed: Duration,
    /// Bytes of memory that its instance reached.
    pub memory: usize,
    pub lookups: Vec<LookupRecord>,
    pub logs: Vec<LogLine>,
    /// Paths of edits that were dropped to avoid a rollout or an immutable field.
    pub withheld: Vec<String>,
}

/// The weightiest thing that a policy did.
#[derive(Clone, Debug, PartialEq)]
pub enum RunOutcome {
    Skipped(Skip),
    Passed,
    Mutated,
    /// It had findings, and none denies.
    Flagged,
    Denied,
    Failed(PolicyError),
}

impl RunOutcome {
    /// One fixed word, for metrics.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Skipped(_) => "skipped",
            Self::Passed => "passed",
            Self::Mutated => "mutated",
            Self::Flagged => "flagged",
            Self::Denied => "denied",
            Self::Failed(_) => "error",
        }
    }
}
