//! The two verdicts on each case, and how well they agree.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;
use usher_testkit::Response;

/// What the API server made of a request.
#[derive(Debug)]
pub enum Verdict {
    Accepted,
    Refused(String),
    /// It was refused for the state of the cluster, such as a missing ServiceAccount
    /// or an address outside its range, so there is nothing to compare.
    Forbidden,
}

impl From<Response> for Verdict {
    fn from(response: Response) -> Self {
        match response.status {
            200..300 => Self::Accepted,
            403 | 409 => Self::Forbidden,
            422 if [
                "failed to allocate",
                "provided port is",
                "not configured on this cluster",
                "not configured for dual-stack",
            ]
            .iter()
            .any(|it| response.body.contains(it)) =>
            {
                Self::Forbidden
            }
            // Some undecodable objects get a 500, and a removed API version a 404.
            400 | 404 | 422 | 500 => {
                let status: Value = serde_json::from_str(&response.body).unwrap_or_default();
                Self::Refused(
                    status["message"]
                        .as_str()
                        .unwrap_or(&response.body)
                        .to_owned(),
                )
            }
            _ => panic!("this is no verdict: {response:?}"),
        }
    }
}

#[derive(Default)]
pub struct Tally {
    pub accepted: usize,
    pub refused: usize,
    /// The refusals that were for a wrong type, before any validation.
    undecodable: usize,
    pub forbidden: usize,
    pub false_denials: Vec<String>,
    /// Refusals that Usher allowed, by the gist of the server's message.
    misses: BTreeMap<String, Vec<String>>,
}

impl Tally {
    /// Adds a case, with its result from `usher check -o json`.
    pub fn add(&mut self, case: &str, server: &Verdict, result: &Value) {
        let is_allowed = result["allowed"].as_bool().expect("a verdict");
        let findings = result["findings"].as_array().into_iter().flatten();
        let findings =
            Value::from_iter(findings.filter(|it| it["action"] == "deny").cloned()).to_string();
        match server {
            Verdict::Forbidden => self.forbidden += 1,
            Verdict::Accepted => {
                self.accepted += 1;
                if !is_allowed {
                    self.false_denials
                        .push(format!("{case:.300}\n    {findings:.400}"));
                }
            }
            Verdict::Refused(message) => {
                self.refused += 1;
                self.undecodable += usize::from(message.contains("cannot be handled as"));
                if is_allowed {
                    let examples = self.misses.entry(gist(message)).or_default();
                    examples.push(format!("{case:.240}"));
                }
            }
        }
    }

    pub fn caught(&self) -> usize {
        self.refused - self.misses.values().map(Vec::len).sum::<usize>()
    }
}

/// A message without the names, values and indexes that vary between cases.
fn gist(message: &str) -> String {
    let reason = message
        .split_once(" is invalid: ")
        .map_or(message, |parts| parts.1);
    let unquoted: String = reason.split('"').step_by(2).collect();
    let general = unquoted
        .replace("spec.jobTemplate.", "")
        .replace("spec.template.", "");
    general
        .chars()
        .filter(|c| !c.is_ascii_digit())
        .take(200)
        .collect()
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (message, cases) in &self.misses {
            writeln!(out, "missed {}: {message}\n    {}", cases.len(), cases[0])?;
        }
        for case in &self.false_denials {
            writeln!(out, "false denial: {case}")?;
        }
        write!(
            out,
            "{} accepted, {} falsely denied; {} refused ({} in decoding), {} caught ({:.1}%); {} left to the cluster's state",
            self.accepted,
            self.false_denials.len(),
            self.refused,
            self.undecodable,
            self.caught(),
            100.0 * self.caught() as f64 / self.refused as f64,
            self.forbidden,
        )
    }
}
