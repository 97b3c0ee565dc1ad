//! What a case expects, against what happened.

use serde::Deserialize;
use serde_json::{Value, json};
use usher_pipeline::{ERROR_RULE, PolicyError, RunOutcome, Verdict};

use super::part::{changed, counterpart, diff};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    allowed: Option<bool>,
    /// The rule of every finding, in any order.
    rules: Option<Vec<String>>,
    /// Each is part of some finding's message.
    messages: Vec<String>,
    /// Part of the result.
    object: Option<Value>,
    unchanged: bool,
    /// Part of the cause of a policy's failure, or of its refusing the settings.
    pub error: Option<String>,
}

/// A request's object, and the answer to it.
pub struct Observed<'a> {
    pub sent: &'a Value,
    pub verdict: &'a Verdict,
}

impl Observed<'_> {
    pub fn result(&self) -> &Value {
        self.verdict.object.as_ref().unwrap_or(self.sent)
    }

    fn rules(&self) -> Vec<String> {
        sorted(self.verdict.findings.iter().map(|f| f.rule.clone()))
    }

    fn says(&self, part: &str) -> bool {
        (self.verdict.findings.iter()).any(|finding| finding.message.contains(part))
    }
}

fn sorted(rules: impl Iterator<Item = String>) -> Vec<String> {
    let mut rules: Vec<_> = rules.collect();
    rules.sort();
    rules
}

/// Each policy that failed, and why.
pub fn failures(verdict: &Verdict) -> impl Iterator<Item = (&str, &PolicyError)> {
    verdict.runs.iter().filter_map(|run| match &run.outcome {
        RunOutcome::Failed(error) => Some((&*run.policy, error)),
        _ => None,
    })
}

impl Expect {
    /// Failures that were not expected, or the lack of one that was. A failure
    /// denies, so without this a crash would pass for a denial.
    pub fn error_faults(&self, verdict: &Verdict) -> Vec<String> {
        let by_rule = self.rules.iter().flatten().any(|rule| rule == ERROR_RULE);
        let is_expected = |error: &PolicyError| match &self.error {
            Some(part) => error.to_string().contains(part),
            None => by_rule,
        };
        let mut faults: Vec<_> = (failures(verdict).filter(|(_, error)| !is_expected(error)))
            .map(|(policy, error)| format!("{policy} failed: {error}"))
            .collect();
        if let Some(part) = &self.error
            && !failures(verdict).any(|(_, error)| is_expected(error))
        {
            faults.push(format!("expected a policy to fail with {part:?}"));
        }
        faults
    }

    /// Each expectation that is not met.
    pub fn faults(&self, seen: &Observed) -> Vec<String> {
        let mut faults = Vec::new();
        let word = |allowed| if allowed { "allowed" } else { "denied" };
        let allowed = self.allowed.or(self.error.is_none().then_some(true));
        if let Some(allowed) = allowed.filter(|allowed| *allowed != seen.verdict.allowed()) {
            let (expected, got) = (word(allowed), word(!allowed));
            faults.push(format!("expected {expected}, but it was {got}"));
        }
        if let Some(expected) = self.unmet_rules(seen) {
            let (expected, got) = (expected.join(", "), seen.rules().join(", "));
            faults.push(format!("expected rules [{expected}], but got [{got}]"));
        }
        let unsaid = self.messages.iter().filter(|part| !seen.says(part));
        faults.extend(unsaid.map(|part| format!("no message contains {part:?}")));
        if self.unchanged && !seen.verdict.patch.is_empty() {
            let headline = "expected no change (- sent, + result)";
            faults.push(diff(headline, seen.sent, seen.result()));
        }
        if let Some(part) = &self.object {
            let actual = counterpart(part, seen.result());
            if actual != *part {
                let headline = "the object differs (- expected, + actual)";
                faults.push(diff(headline, part, &actual));
            }
        }
        faults
    }

    fn unmet_rules(&self, seen: &Observed) -> Option<Vec<String>> {
        Some(sorted(self.rules.clone()?.into_iter())).filter(|rules| *rules != seen.rules())
    }

    /// The written expectations, changed as little as makes them true. A case
    /// that had none gets the verdict, the rules and what changed.
    pub fn revised(&self, written: &Value, seen: &Observed) -> Value {
        let is_new = written.is_null();
        let mut keys = written.as_object().cloned().unwrap_or_default();
        let mut set = |key: &str, value| keys.insert(key.to_owned(), value);
        let (allowed, mutated) = (seen.verdict.allowed(), !seen.verdict.patch.is_empty());
        if is_new || allowed != self.allowed.unwrap_or(true) {
            set("allowed", json!(allowed));
        }
        if is_new || self.unmet_rules(seen).is_some() {
            set("rules", json!(seen.rules()));
        }
        if !self.messages.iter().all(|part| seen.says(part)) {
            let kept: Vec<_> = self.messages.iter().filter(|m| seen.says(m)).collect();
            let said = seen.verdict.findings.iter().map(|finding| &finding.message);
            let new = said.filter(|message| !kept.iter().any(|part| message.contains(*part)));
            set(
                "messages",
                kept.iter().copied().chain(new).cloned().collect(),
            );
        }
        if let Some(part) = &self.object {
            set("object", counterpart(part, seen.result()));
        } else if mutated && (is_new || self.unchanged) {
            set("object", changed(seen.sent, seen.result()));
        } else if is_new {
            set("unchanged", json!(true));
        }
        if mutated && self.unchanged {
            keys.shift_remove("unchanged");
        }
        keys.into()
    }
}
