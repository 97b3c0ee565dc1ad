//! Turns what a policy said into what the client is told.

use std::sync::Arc;

use usher_contract::rule::UNKNOWN_NAMESPACE_RULE;

use super::waivers::{Judged, Waiver};
use crate::verdict::WOULD_CHANGE_RULE;
use crate::{Action, ERROR_RULE, Finding, Mode, OnError, Policy, PolicyError, Request, Urgency};

fn finding(
    policy: &Policy,
    rule: &str,
    (denies, urgency): (bool, Urgency),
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
        exception: None,
        urgency: match rule {
            ERROR_RULE | UNKNOWN_NAMESPACE_RULE => Urgency::Unjudged,
            _ => urgency,
        },
    }
}

pub(super) fn lenient(policy: &Policy, said: usher_contract::Finding, mode: Mode) -> Finding {
    let weight = (false, Urgency::Violation);
    let mut finding = finding(policy, &said.rule, weight, said.path, said.message);
    if mode == Mode::Audit {
        finding.action = Action::Audit;
    }
    finding
}

pub(super) fn failure(policy: &Policy, error: &PolicyError) -> Finding {
    let denies = policy.spec().on_error == OnError::Deny;
    let message = format!("policy {} failed: {error}", policy.name());
    finding(
        policy,
        ERROR_RULE,
        (denies, Urgency::Unjudged),
        None,
        message,
    )
}

pub(super) fn would_change(policy: &Policy, path: String) -> Finding {
    let message = "this field would be changed if the policy were enforced".to_owned();
    finding(
        policy,
        WOULD_CHANGE_RULE,
        (false, Urgency::Advice),
        Some(path),
        message,
    )
}

pub(super) fn unknown_namespace(policy: &Policy, request: &Request) -> Finding {
    let message = format!(
        "the Namespace {:?} is not known, so namespaceSelector saw only its name; supply it with --state or a cluster",
        request.namespace
    );
    finding(
        policy,
        UNKNOWN_NAMESPACE_RULE,
        (false, Urgency::Unjudged),
        None,
        message,
    )
}

/// An excepted violation is only recorded, and a tolerated one is a warning.
pub(super) fn judged(policy: &Policy, judged: Judged) -> Finding {
    let denies = judged.stands();
    let urgency = match &judged.waiver {
        Some(_) => Urgency::Waived,
        None if denies => Urgency::Violation,
        None => Urgency::Advice,
    };
    let usher_contract::Finding {
        rule,
        path,
        mut message,
        ..
    } = judged.finding;
    let is_excepted = matches!(judged.waiver, Some(Waiver::Exception(..)));
    if let Some(note) = judged.lapsed.filter(|_| !is_excepted) {
        message += &format!(" ({note})");
    }
    match &judged.waiver {
        Some(Waiver::Exception(reason, None)) => message += &format!(" (excepted: {reason})"),
        Some(Waiver::Exception(reason, Some(id))) => {
            message += &format!(" (excepted by {id}: {reason})")
        }
        Some(Waiver::Existing) => message += " (allowed because the stored object already has it)",
        Some(Waiver::Inherited(owner)) => {
            message += &format!(" (allowed because {owner} already has it)")
        }
        None => {}
    }
    let mut finding = finding(policy, &rule, (denies, urgency), path, message);
    if let Some(Waiver::Exception(_, id)) = judged.waiver {
        (finding.action, finding.exception) = (Action::Audit, id);
    }
    finding
}
