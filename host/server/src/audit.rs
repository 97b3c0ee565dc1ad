//! What the API server is given for its audit log. It puts the webhook's name
//! and a slash before each key.

use std::collections::{BTreeMap, BTreeSet};

use usher_pipeline::{Action, Finding, Mode, Pipeline, Urgency, Verdict};

use crate::reply::lines;

/// Every audit event of the request carries these, so they stay small.
const LONGEST_VALUE: usize = 4 << 10;
const LONGEST_LINE: usize = 512;

pub(crate) type Annotations = BTreeMap<&'static str, String>;

pub(crate) fn annotations(pipeline: &Pipeline, verdict: &Verdict) -> Annotations {
    let audits = |finding: &Finding| {
        let mut policies = pipeline.policies().iter();
        policies.any(|policy| *policy.name() == finding.policy && policy.spec().mode == Mode::Audit)
    };
    let key_of = |finding: &Finding| match finding.action {
        Action::Deny => Some("denied"),
        Action::Audit if finding.urgency != Urgency::Waived || audits(finding) => Some("audited"),
        Action::Audit => Some("excepted"),
        Action::Warn => None,
    };
    let mut annotations = Annotations::new();
    for key in ["denied", "audited", "excepted"] {
        let findings = verdict.findings.iter().filter(|f| key_of(f) == Some(key));
        let listed = lines(findings, LONGEST_VALUE, LONGEST_LINE);
        if !listed.is_empty() {
            annotations.insert(key, listed.join("\n"));
        }
    }
    if verdict.allowed() && !verdict.changes.is_empty() {
        let policies: BTreeSet<_> = verdict.changes.iter().map(|c| &*c.policy).collect();
        let mut listed = Vec::from_iter(policies).join(",");
        listed.truncate(listed.floor_char_boundary(LONGEST_VALUE));
        annotations.insert("defaulted-by", listed);
    }
    let (mut own, mut room) = (BTreeMap::new(), LONGEST_VALUE);
    for (key, text) in &verdict.annotations {
        if let Some(left) = room.checked_sub(key.len() + 1) {
            let text = &text[..text.floor_char_boundary(left)];
            room = left - text.len();
            own.insert(key, text);
        }
    }
    if !own.is_empty() {
        annotations.insert("annotations", serde_json::json!(own).to_string());
    }
    annotations
}
