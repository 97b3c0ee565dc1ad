//! A policy's answer.

use serde::Serialize;
use usher_contract::{Declined, Extensions, Finding, Severity};

use crate::Node;

/// Where a finding or an edit points: a [`Node`], or a path.
pub trait Place {
    /// The path. The empty one is the object as a whole.
    fn into_path(self) -> String;
}

impl Place for Node<'_> {
    fn into_path(self) -> String {
        self.path()
    }
}

impl Place for &str {
    fn into_path(self) -> String {
        self.to_owned()
    }
}

impl Place for String {
    fn into_path(self) -> String {
        self
    }
}

/// An edit with its value already in JSON.
pub(crate) enum RawEdit {
    Set(String, String),
    Append(String, String),
    Remove(String),
}

/// The edits and findings that a policy has made so far. An empty reply allows
/// the request unchanged.
///
/// Edits do not show in the [`Request`](crate::Request). The host applies them
/// in order, creates missing parents and writes the patch.
#[derive(Default)]
pub struct Reply {
    pub(crate) edits: Vec<RawEdit>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) extensions: Extensions,
    pub(crate) error: Option<String>,
    pub(crate) is_recheck: bool,
}

impl Reply {
    /// Refuses the request. The message should say how to fix the field. Pass
    /// `""` as the place when no one field is at fault.
    ///
    /// An update may keep this violation if the stored object has it too. For a
    /// rule about the change itself, use [`deny_change`](Self::deny_change).
    pub fn deny(&mut self, rule: &str, place: impl Place, message: impl Into<String>) {
        self.report(Severity::Violation, rule, place.into_path(), message.into());
    }

    /// Refuses the request for what it changes, who sends it or what operation
    /// it is. Unlike [`deny`](Self::deny), it is never let through as an old violation.
    pub fn deny_change(&mut self, rule: &str, place: impl Place, message: impl Into<String>) {
        if !self.is_recheck {
            self.deny(rule, place, message);
        }
    }

    /// Tells the client something, without refusing the request.
    pub fn advise(&mut self, rule: &str, place: impl Place, message: impl Into<String>) {
        self.report(Severity::Advice, rule, place.into_path(), message.into());
    }

    /// Reports a violation as `mode: warn` would, whatever the Policy's other rules do.
    pub fn warn(&mut self, rule: &str, place: impl Place, message: impl Into<String>) {
        self.extensions.warned.push(self.findings.len());
        self.advise(rule, place, message);
    }

    /// Reports a violation as `mode: audit` would: it is recorded, and the client is not told.
    pub fn audit(&mut self, rule: &str, place: impl Place, message: impl Into<String>) {
        self.extensions.audited.push(self.findings.len());
        self.advise(rule, place, message);
    }

    /// Takes back the findings so far whose path passes this test.
    pub fn withdraw(&mut self, is_moot: impl Fn(&str) -> bool) {
        let mut kept = Vec::new();
        for (at, finding) in std::mem::take(&mut self.findings).into_iter().enumerate() {
            if !is_moot(finding.path.as_deref().unwrap_or_default()) {
                kept.push(at);
                self.findings.push(finding);
            }
        }
        for places in [&mut self.extensions.warned, &mut self.extensions.audited] {
            *places = Vec::from_iter(places.iter().filter_map(|at| kept.binary_search(at).ok()));
        }
    }

    /// Adds text to the request's entry in the API server's audit log. Several for one key are joined.
    pub fn annotate(&mut self, key: &str, text: &str) {
        let all = self
            .extensions
            .annotations
            .entry(key.to_owned())
            .or_default();
        if all.is_empty() {
            all.push_str(text);
        } else if all != text && !all.split(", ").any(|known| known == text) {
            all.extend([", ", text]);
        }
    }

    /// Says that the request was not judged, so that it counts as skipped and not as passed.
    pub fn decline(&mut self, reason: Declined) {
        self.extensions.declined = Some(reason);
    }

    fn report(&mut self, severity: Severity, rule: &str, path: String, message: String) {
        self.findings.push(Finding {
            rule: rule.to_owned(),
            severity,
            path: (!path.is_empty()).then_some(path),
            message,
        });
    }

    /// Puts a value at a place. A [`Node`] is a value too.
    pub fn set(&mut self, place: impl Place, value: impl Serialize) {
        self.assign(
            RawEdit::Set,
            place.into_path(),
            serde_json::to_string(&value),
        );
    }

    /// Adds a value to the end of a list, which need not exist yet.
    pub fn append(&mut self, place: impl Place, value: impl Serialize) {
        self.assign(
            RawEdit::Append,
            place.into_path(),
            serde_json::to_string(&value),
        );
    }

    fn assign(
        &mut self,
        edit: fn(String, String) -> RawEdit,
        path: String,
        value: serde_json::Result<String>,
    ) {
        match value {
            Ok(value) => self.edits.push(edit(path, value)),
            Err(error) => self.fail(format!("the value for {path} is not JSON: {error}")),
        }
    }

    /// Removes what is at a place. Later items of a list move up, so remove
    /// several from last to first.
    pub fn remove(&mut self, place: impl Place) {
        self.edits.push(RawEdit::Remove(place.into_path()));
    }

    /// Says that the policy cannot judge this request. Edits and findings are
    /// dropped, and the Policy's `onError` decides.
    pub fn fail(&mut self, message: impl Into<String>) {
        self.error.get_or_insert(message.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_keep_their_actions_when_others_are_withdrawn() {
        let mut reply = Reply::default();
        reply.warn("a", "/moot", "");
        reply.audit("b", "/kept", "");
        reply.deny("c", "/moot", "");
        reply.warn("d", "", "");
        reply.withdraw(|path| path == "/moot");
        let rules = Vec::from_iter(reply.findings.iter().map(|it| it.rule.as_str()));
        assert_eq!(rules, ["b", "d"]);
        assert_eq!(reply.extensions.audited, [0]);
        assert_eq!(reply.extensions.warned, [1]);
    }
}
