//! What is logged of a request. Never its objects, nor a finding's message,
//! which may quote them.

use usher_pipeline::{Action, Finding, LogLevel, Request, RunOutcome, Verdict};

/// How many findings one line names.
const LISTED: usize = 20;

pub(crate) fn log(request: &Request, verdict: &Verdict) {
    // Strings go in fields, where control characters are escaped.
    macro_rules! note {
        ($level:ident, $($fields:tt)*) => {
            tracing::$level!(
                uid = request.uid.as_str(),
                operation = request.operation.as_str(),
                kind = request.kind.kind.as_str(),
                namespace = request.namespace.as_str(),
                name = request.display_name(),
                $($fields)*
            )
        };
    }
    for run in &verdict.runs {
        let policy = &*run.policy;
        for line in &run.logs {
            let text = line.message.as_str();
            match line.level {
                LogLevel::Debug => note!(debug, policy, text, "policy log"),
                LogLevel::Info => note!(info, policy, text, "policy log"),
                LogLevel::Warn => note!(warn, policy, text, "policy log"),
                LogLevel::Error => note!(error, policy, text, "policy log"),
            }
        }
        if let RunOutcome::Failed(error) = &run.outcome {
            note!(warn, policy, error = error.to_string(), "policy failed");
        }
    }
    let user = request.user_info.username.as_str();
    if verdict.findings_to(Action::Audit).next().is_some() {
        note!(info, user, rules = rules(verdict, Action::Audit), "audited");
    }
    if verdict.allowed() {
        note!(debug, user, changes = verdict.changes.len(), "allowed");
    } else {
        note!(info, user, rules = rules(verdict, Action::Deny), "denied");
    }
}

fn rules(verdict: &Verdict, action: Action) -> String {
    let name = |Finding {
                    policy, rule, path, ..
                }: &Finding| match path {
        Some(path) => format!("{policy}/{rule} at {path}"),
        None => format!("{policy}/{rule}"),
    };
    let mut findings = verdict.findings_to(action);
    let names: Vec<_> = findings.by_ref().take(LISTED).map(name).collect();
    match findings.count() {
        0 => names.join(", "),
        rest => format!("{} and {rest} more", names.join(", ")),
    }
}
