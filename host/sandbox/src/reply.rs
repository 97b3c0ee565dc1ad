//! Reads what `evaluate` returned.

use std::collections::HashMap;

use usher_contract::{Edit, Extensions, Finding, Severity};
use usher_pipeline::{Mode, Outcome, PolicyError};

use crate::bindings::exports::usher::policy::admission as wit;
use crate::instance::clip;

const MAX_ITEMS: usize = 10_000;
const MAX_RULE_BYTES: usize = 128;
const MAX_MESSAGE_BYTES: usize = 4096;

pub(crate) fn read(outcome: wit::Outcome) -> Result<Outcome, PolicyError> {
    if outcome.edits.len().max(outcome.findings.len()) > MAX_ITEMS {
        let cause = format!("over {MAX_ITEMS} edits or findings");
        return Err(PolicyError::ReplyTooLarge(cause));
    }
    let extensions = (outcome.extensions.as_deref()).map(serde_json::from_str::<Extensions>);
    let extensions = (extensions.transpose())
        .map_err(|error| PolicyError::MalformedReply(format!("its extensions: {error}")))?
        .unwrap_or_default();
    let warned = extensions.warned.iter().map(|at| (*at, Mode::Warn));
    let modes = HashMap::<_, _>::from_iter(
        warned.chain(extensions.audited.iter().map(|at| (*at, Mode::Audit))),
    );
    let mut read = Outcome {
        edits: outcome
            .edits
            .into_iter()
            .map(edit)
            .collect::<Result<_, _>>()?,
        annotations: extensions.annotations,
        declined: extensions.declined,
        ..Outcome::default()
    };
    for (at, finding) in outcome.findings.into_iter().map(finding).enumerate() {
        match modes.get(&at) {
            Some(mode) => read.lenient.push((finding, *mode)),
            None => read.findings.push(finding),
        }
    }
    Ok(read)
}

fn edit(edit: wit::Edit) -> Result<Edit, PolicyError> {
    let value = |text: &str| {
        serde_json::from_str(text).map_err(|error| {
            PolicyError::MalformedReply(format!("an edit's value is not JSON: {error}"))
        })
    };
    Ok(match edit {
        wit::Edit::Set(set) => Edit::Set(set.path, value(&set.value)?),
        wit::Edit::Append(append) => Edit::Append(append.path, value(&append.value)?),
        wit::Edit::Remove(path) => Edit::Remove(path),
    })
}

fn finding(finding: wit::Finding) -> Finding {
    Finding {
        rule: clip(finding.rule, MAX_RULE_BYTES),
        severity: match finding.severity {
            wit::Severity::Violation => Severity::Violation,
            wit::Severity::Advice => Severity::Advice,
        },
        path: finding.path,
        message: clip(finding.message, MAX_MESSAGE_BYTES),
    }
}
