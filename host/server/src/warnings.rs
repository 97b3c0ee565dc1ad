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
    if ranked.iter().map(|(.., line)| length(line)).sum::<usize>() <= room(phase) {
        ranked.sort_by_key(|(urgency, ..)| *urgency);
        return ranked.into_iter().map(|(.., line)| line).collect();
    }
    ranked.sort_by_key(|(urgency, times, _)| (*urgency, *times));
    let lines = ranked.into_iter().map(|(.., line)| line);
    shorten(lines.collect(), room(phase), "usher check")
}

/// Warnings about one of Usher's own objects, which only one webhook sees.
pub(crate) fn fit_lines(lines: Vec<String>) -> Vec<String> {
    let (lines, room) = (
        Vec::from_iter(lines.into_iter().map(printable)),
        room(Phase::Validate),
    );
    match lines.iter().map(|line| length(line)).sum::<usize>() <= room {
        true => lines,
        false => shorten(lines, room, "usher config check"),
    }
}

fn length(line: &str) -> usize {
    line.chars().count()
}

/// Cuts each line, then ends the list with the command that shows the rest.
fn shorten(all: Vec<String>, room: usize, command: &str) -> Vec<String> {
    let (total, mut left, mut lines) = (all.len(), room - COUNT_LINE, Vec::new());
    for mut line in all {
        if length(&line) > LONGEST_WHEN_CROWDED {
            let kept = line.chars().take(LONGEST_WHEN_CROWDED - 1);
            line = kept.chain(['…']).collect();
        }
        let Some(rest) = left.checked_sub(length(&line)) else {
            let count = total - lines.len();
            lines.push(format!(
                "and {count} more warnings; `{command}` shows them all"
            ));
            break;
        };
        left = rest;
        lines.push(line);
    }
    lines
}
