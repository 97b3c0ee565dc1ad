//! Chooses the warnings to send. Of one request's, the API server keeps 4,096
//! characters: beyond that it cuts each to 256 and silently drops the last ones.

use std::collections::HashMap;

use usher_contract::Phase;
use usher_pipeline::{Action, Verdict};

use crate::reply::printable;

const LONGEST_WHEN_CROWDED: usize = 256;
/// Room for the line that counts what was left out.
const COUNT_LINE: usize = 80;

/// Both webhooks share the room, and leave some to the API server's own warnings.
fn room(phase: Phase) -> usize {
    match phase {
        Phase::Mutate => 1000,
        Phase::Validate => 2800,
    }
}

/// The most urgent first, and among those each rule once before any is repeated.
pub(crate) fn fit(phase: Phase, verdict: &Verdict) -> Vec<String> {
    let mut said = HashMap::<_, usize>::new();
    let mut ranked = Vec::new();
    for finding in verdict.findings_to(Action::Warn) {
        let times = said.entry((&finding.policy, &finding.rule)).or_default();
        ranked.push((finding.urgency, *times, printable(finding.to_string())));
        *times += 1;
    }
    let length = |line: &String| line.chars().count();
    if ranked.iter().map(|(.., line)| length(line)).sum::<usize>() <= room(phase) {
        ranked.sort_by_key(|(urgency, ..)| *urgency);
        return ranked.into_iter().map(|(.., line)| line).collect();
    }
    ranked.sort_by_key(|(urgency, times, _)| (*urgency, *times));
    let (total, mut left, mut lines) = (ranked.len(), room(phase) - COUNT_LINE, Vec::new());
    for (.., mut line) in ranked {
        if length(&line) > LONGEST_WHEN_CROWDED {
            line = line
                .chars()
                .take(LONGEST_WHEN_CROWDED - 1)
                .chain(['…'])
                .collect();
        }
        let Some(rest) = left.checked_sub(length(&line)) else {
            let count = total - lines.len();
            lines.push(format!(
                "and {count} more warnings; `usher check` shows them all"
            ));
            break;
        };
        left = rest;
        lines.push(line);
    }
    lines
}
