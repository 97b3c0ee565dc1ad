//! Turns what a policy said into what the client is told.

use std::sync::Arc;

use serde_json::Value;
use usher_contract::{self as contract, Severity};

use super::call::Caller;
use crate::guards::existing::{self, OldViolations};
use crate::{Action, ERROR_RULE, Finding, Mode, OnError, Policy, PolicyError, Request};

fn finding(
    policy: &Policy,
    rule: &str,
    denies: bool,
    path: Option<String>,
    message: String,
) -> Finding {
    Finding {
        policy: Arc::clone(policy.name()),
        rule: rule.to_owned(),
        action: match policy.spec().mode {
            Mode::Enforce if denies => Action::Deny,
            Mode::Enforce | Mode::Warn => Action::Warn,
            Mode::Audit => Action::Audit,
        },
        path,
        message,
    }
}

pub(super) fn failure(policy: &Policy, error: &PolicyError) -> Finding {
    let denies = policy.spec().on_error == OnError::Deny;
    let message = format!("policy {} failed: {error}", policy.name());
    finding(policy, ERROR_RULE, denies, None, message)
}

pub(super) fn would_change(policy: &Policy, path: String) -> Finding {
    let message = "this field would be changed if the policy were enforced".to_owned();
    finding(policy, "would-change", false, Some(path), message)
}

pub(super) fn unknown_namespace(policy: &Policy, request: &Request) -> Finding {
    let message = format!(
        "the Namespace {:?} is not known, so namespaceSelector saw only its name; supply it with --state or a cluster",
        request.namespace
    );
    finding(policy, "unknown-namespace", false, None, message)
}

/// A policy's findings on an object, with tolerated violations made warnings.
pub(super) async fn findings(
    policy: &Policy,
    reported: Vec<contract::Finding>,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> Vec<Finding> {
    let violates = |finding: &contract::Finding| finding.severity == Severity::Violation;
    let denies = policy.spec().mode == Mode::Enforce && reported.iter().any(violates);
    let old = (object.filter(|_| denies))
        .and_then(|object| existing::baseline(caller.request, policy.spec().existing, object));
    let old_findings = match old {
        // If the stored object cannot be judged, nothing is known to be old.
        Some(old) => {
            caller
                .call(policy, Some(old))
                .await
                .result
                .unwrap_or_default()
                .findings
        }
        None => Vec::new(),
    };
    let old = old.map(|old| OldViolations::new(old, &old_findings));

    let convert = |mut reported: contract::Finding| {
        let tolerated = violates(&reported)
            && (old.as_ref().zip(object)).is_some_and(|(old, new)| old.include(&reported, new));
        if tolerated {
            reported
                .message
                .push_str(" (allowed because the stored object already has it)");
        }
        let denies = violates(&reported) && !tolerated;
        finding(
            policy,
            &reported.rule,
            denies,
            reported.path,
            reported.message,
        )
    };
    reported.into_iter().map(convert).collect()
}
