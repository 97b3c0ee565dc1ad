//! `--explain`: each policy's part in an object's result.

use std::io::{self, Write};

use serde::Serialize;
use usher_contract::{Phase, Query, pointer};
use usher_pipeline::{LookupRecord, Run, RunOutcome};

use super::changes;
use super::text::count;
use crate::style::{CYAN, DIM, Palette, escape};
use usher_dry_run::Checked;

/// A run, as `-o json` gives it.
#[derive(Serialize)]
pub struct Step<'a> {
    policy: &'a str,
    phase: Phase,
    outcome: &'static str,
    reason: String,
    microseconds: u128,
    lookups: Vec<Lookup<'a>>,
    changes: Vec<&'a str>,
    withheld: &'a [String],
    logs: Vec<Log<'a>>,
}

#[derive(Serialize)]
struct Lookup<'a> {
    #[serde(flatten)]
    query: &'a Query,
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown: Option<&'static str>,
}

#[derive(Serialize)]
struct Log<'a> {
    level: &'static str,
    message: &'a str,
}

pub fn steps(result: &Checked) -> Vec<Step<'_>> {
    result.runs.iter().map(|run| step(result, run)).collect()
}

fn step<'a>(result: &'a Checked, run: &'a Run) -> Step<'a> {
    let lookups = run.lookups.iter().map(|record| Lookup {
        query: &record.query,
        found: record.found.ok(),
        unknown: record.found.err().map(|reason| reason.as_str()),
    });
    let changes = result
        .changes
        .iter()
        .filter(|change| change.policy == run.policy);
    let logs = run.logs.iter().map(|line| Log {
        level: line.level.as_str(),
        message: &line.message,
    });
    Step {
        policy: &run.policy,
        phase: run.phase,
        outcome: run.outcome.as_str(),
        reason: reason(result, run),
        microseconds: run.elapsed.as_micros(),
        lookups: lookups.collect(),
        changes: changes.map(|change| change.path.as_str()).collect(),
        withheld: &run.withheld,
        logs: logs.collect(),
    }
}

pub fn render(result: &Checked, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let changes = changes::describe(result);
    for run in &result.runs {
        let phase = run.phase.as_str();
        let cost = match run.outcome {
            RunOutcome::Skipped(_) => format!("({phase})"),
            _ => format!("({phase}, {:.2} ms)", run.elapsed.as_secs_f64() * 1e3),
        };
        let (policy, cost) = (palette.paint(CYAN, &run.policy), palette.paint(DIM, cost));
        writeln!(
            out,
            "  {policy} {cost} {}: {}",
            run.outcome.as_str(),
            escape(reason(result, run))
        )?;
        let own =
            (result.changes.iter().zip(&changes)).filter(|(change, _)| change.policy == run.policy);
        let lines = (run.lookups.iter().map(lookup))
            .chain(own.map(|(_, words)| words.clone()))
            .chain(run.withheld.iter().map(|path| withheld(path)))
            .chain(
                (run.logs.iter())
                    .map(|line| format!("logged {}: {}", line.level.as_str(), line.message)),
            );
        for line in lines {
            writeln!(out, "    {}", escape(line))?;
        }
    }
    Ok(())
}

/// Why it ran or did not, and what came of it.
fn reason(result: &Checked, run: &Run) -> String {
    match &run.outcome {
        RunOutcome::Skipped(skip) => skip.to_string(),
        RunOutcome::Failed(error) => error.to_string(),
        _ => {
            let findings = result
                .findings
                .iter()
                .filter(|finding| finding.said.policy == run.policy);
            let findings = match findings.count() {
                0 => String::new(),
                some => format!("; {}", count(some, "finding")),
            };
            format!(
                "it handles this {} and its match holds{findings}",
                result.identity.kind
            )
        }
    }
}

fn lookup(LookupRecord { query, found, .. }: &LookupRecord) -> String {
    let mut words = match &query.name {
        Some(name) => format!("looked up {} {name}", query.kind),
        None => format!("listed {}", query.kind),
    };
    if let Some(namespace) = query.namespace.as_deref().filter(|name| !name.is_empty()) {
        words += &format!(" in {namespace}");
    }
    if let Some(filter) = &query.filter {
        words += &format!(
            " where {} = {:?}",
            pointer::to_field(&filter.path),
            filter.equals
        );
    }
    match (found, &query.name) {
        (Ok(0), Some(_)) => format!("{words}: absent"),
        (Ok(_), Some(_)) => format!("{words}: found"),
        (Ok(number), None) => format!("{words}: {number} found"),
        (Err(reason), _) => format!("{words}: unknown, {reason}"),
    }
}

fn withheld(path: &str) -> String {
    let field = pointer::to_field(path);
    format!("withheld {field}: it would start a rollout or change an immutable field")
}
