//! Writes a verdict as an AdmissionReview.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use usher_contract::Phase;
use usher_pipeline::{Action, Finding, Verdict};

use crate::audit::Annotations;
use crate::warnings;

/// A policy may report thousands of findings, and a reply must stay readable.
const LONGEST_LIST: usize = 256 << 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(flatten)]
    patch: Option<Patch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Annotations::is_empty")]
    audit_annotations: Annotations,
}

#[derive(Serialize)]
struct Status {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: String,
}

impl Status {
    fn forbidden(message: String) -> Self {
        Self {
            status: "Failure",
            code: 403,
            reason: "Forbidden",
            message,
        }
    }
}

/// The API server refuses either field without the other.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    patch_type: &'static str,
    patch: String,
}

pub(crate) fn encode(
    uid: &str,
    phase: Phase,
    verdict: &Verdict,
    audit_annotations: Annotations,
) -> Vec<u8> {
    let allowed = verdict.allowed();
    let patch = (allowed && !verdict.patch.is_empty()).then(|| Patch {
        patch_type: "JSONPatch",
        patch: BASE64_STANDARD.encode(to_json(&verdict.patch)),
    });
    review(Response {
        uid,
        allowed,
        status: (!allowed).then(|| Status::forbidden(denial(verdict))),
        patch,
        warnings: warnings::fit(phase, verdict),
        audit_annotations,
    })
}

/// A reply in which no policy had a part.
pub(crate) fn plain(uid: &str, refusal: Option<String>, warnings: Vec<String>) -> Vec<u8> {
    review(Response {
        uid,
        allowed: refusal.is_none(),
        status: refusal.map(printable).map(Status::forbidden),
        patch: None,
        warnings,
        audit_annotations: Annotations::default(),
    })
}

fn review(response: Response) -> Vec<u8> {
    to_json(&Review {
        api_version: "admission.k8s.io/v1",
        kind: "AdmissionReview",
        response,
    })
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a reply has only string keys")
}

/// What follows the API server's own "denied the request:".
fn denial(verdict: &Verdict) -> String {
    let listed = lines(verdict.findings_to(Action::Deny), LONGEST_LIST, usize::MAX).join("\n- ");
    match verdict.findings_to(Action::Deny).count() {
        1 => listed,
        count => format!("{count} violations:\n- {listed}"),
    }
}

/// A line for each finding, until the list is `longest` bytes long.
pub(crate) fn lines<'a>(
    mut findings: impl Iterator<Item = &'a Finding>,
    longest: usize,
    longest_line: usize,
) -> Vec<String> {
    let (mut lines, mut length) = (Vec::new(), 0);
    while length < longest
        && let Some(finding) = findings.next()
    {
        let mut line = printable(finding.to_string());
        if line.len() > longest_line {
            line.truncate(line.floor_char_boundary(longest_line));
            line.push('…');
        }
        length += line.len();
        lines.push(line);
    }
    match findings.count() {
        0 => {}
        rest => lines.push(format!("and {rest} more")),
    }
    lines
}

/// Escapes control characters. The API server drops a warning that has one,
/// and kubectl would hand those of a denial to the terminal.
pub(crate) fn printable(text: String) -> String {
    if !text.contains(char::is_control) {
        return text;
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};
    use usher_pipeline::patch::Operation;

    fn respond(findings: &[(Action, &str)]) -> Value {
        let finding = |&(action, message): &(Action, &str)| Finding {
            exception: None,
            policy: "p".into(),
            rule: "r".into(),
            action,
            path: Some("/spec/a/0".into()),
            message: message.into(),
            urgency: usher_pipeline::Urgency::Violation,
        };
        let verdict = Verdict {
            patch: vec![Operation::Remove { path: "/a".into() }],
            findings: findings.iter().map(finding).collect(),
            ..Verdict::default()
        };
        serde_json::from_slice::<Value>(&encode("u", Phase::Validate, &verdict, Annotations::new()))
            .unwrap()["response"]
            .take()
    }

    #[test]
    fn a_denial_lists_violations_keeps_warnings_and_has_no_patch() {
        let response = respond(&[
            (Action::Deny, "one"),
            (Action::Audit, "quiet"),
            (Action::Warn, "a\nb"),
            (Action::Deny, "\u{1b}[2J"),
        ]);
        assert_eq!(
            response["status"]["message"],
            "2 violations:\n- p/r: spec.a[0]: one\n- p/r: spec.a[0]: \\u{1b}[2J"
        );
        assert_eq!(response["warnings"], json!(["p/r: spec.a[0]: a\\nb"]));
        assert_eq!(
            (response.get("patch"), response.get("patchType")),
            (None, None)
        );
    }

    #[test]
    fn an_endless_denial_says_how_much_is_left_out() {
        let message = "x".repeat(LONGEST_LIST / 2);
        let response = respond(&[(Action::Deny, message.as_str()); 5]);
        let denial = response["status"]["message"].as_str().unwrap();
        assert!(denial.starts_with("5 violations:") && denial.ends_with("\n- and 3 more"));
    }
}
