//! The API server's own objections to a manifest, as findings.

use serde_json::Value;
use usher_kubernetes::schema::{self, Fault, FaultKind};
use usher_pipeline::{Action, Finding, Urgency};

/// The name that stands where a policy's would.
const POLICY: &str = "kubernetes";

#[derive(Default)]
pub struct Decoding {
    pub findings: Vec<Finding>,
    /// Whether there is no object to show to the policies.
    pub failed: bool,
}

impl Decoding {
    pub fn of(object: &Value, strict: bool) -> Self {
        Self::of_faults(schema::inspect(object), strict)
    }

    pub(crate) fn of_faults(faults: Vec<Fault>, strict: bool) -> Self {
        let is_fatal = |fault: &Fault| fault.kind != FaultKind::UnknownField;
        let finding = |fault: Fault| Finding {
            policy: POLICY.into(),
            rule: fault.kind.as_str().to_owned(),
            action: if strict || is_fatal(&fault) {
                Action::Deny
            } else {
                Action::Warn
            },
            path: Some(fault.path),
            message: fault.message,
            exception: None,
            urgency: Urgency::Violation,
        };
        Self {
            failed: faults.iter().any(is_fatal),
            findings: faults.into_iter().map(finding).collect(),
        }
    }
}
