//! `--watch`: the list, then each change to it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use usher_cluster::{Cluster, ListError, WatchEvent, Watches};
use usher_contract::KindPattern;
use usher_inventory::{Event, EventType, Gap, Tracker};
use usher_kubernetes::workloads::WorkloadTypes;

use super::row::{HEADER, Row};
use crate::cli::Outcome;
use crate::style::escape;
use crate::survey::partial::Partial;
use crate::survey::{Format, Table};

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct Line<'a> {
    r#type: EventType,
    workload: Row<'a>,
    #[serde(flatten)]
    partial: &'a Partial,
}

pub async fn run(
    cluster: &Arc<Cluster>,
    types: &WorkloadTypes,
    namespace: Option<&str>,
    format: Format,
) -> Outcome {
    let mut changes = Watches::start(cluster, types.all().map(|kind| kind.pattern()), namespace);
    let (mut tracker, mut health) = (Tracker::new(types), Health::default());
    let mut table = Table::new(&[&["EVENT"], &HEADER[..]].concat());
    let mut sweeps = tokio::time::interval(SWEEP_INTERVAL);
    sweeps.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let had_started = tracker.has_started();
        let events = tokio::select! {
            Some((kind, change)) = changes.recv() => {
                health.note(&kind, &change, namespace);
                let known = types.all().find(|known| known.pattern() == kind);
                known.map(|kind| tracker.apply(kind, change, Instant::now())).unwrap_or_default()
            }
            _ = sweeps.tick() => tracker.sweep(Instant::now()),
        };
        let is_first = tracker.has_started() && !had_started;
        if events.is_empty() && !is_first {
            continue;
        }
        let partial = Partial::new(health.gaps.values().cloned().collect());
        let text = match format {
            Format::Json => lines(&events, &partial)?,
            Format::Table if is_first => rows(&events, &mut table) + &partial.footer(),
            Format::Table => rows(&events, &mut table),
        };
        match io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return Ok(ExitCode::SUCCESS);
            }
            written => written?,
        }
    }
}

fn lines(events: &[Event], partial: &Partial) -> serde_json::Result<String> {
    let line = |(event_type, summary): &Event| {
        let line = Line {
            r#type: *event_type,
            workload: Row::new(summary),
            partial,
        };
        Ok(serde_json::to_string(&line)? + "\n")
    };
    events.iter().map(line).collect()
}

fn rows(events: &[Event], table: &mut Table) -> String {
    for (event_type, summary) in events {
        // Padded, so that the first modification does not shift the columns.
        let word = format!("{:8}", format!("{event_type:?}").to_uppercase());
        table.row([word].into_iter().chain(Row::new(summary).cells()));
    }
    table.render()
}

/// Says on stderr what cannot be seen, once and not for each retry.
#[derive(Default)]
struct Health {
    gaps: BTreeMap<KindPattern, Gap>,
    interrupted: BTreeMap<KindPattern, String>,
}

impl Health {
    fn note(&mut self, kind: &KindPattern, change: &WatchEvent, namespace: Option<&str>) {
        match change {
            WatchEvent::Refused(error) => {
                self.recover(kind);
                let gap = Gap::forbidden(kind, namespace);
                if let ListError::Failed(_, cause) = error {
                    say(&format!("warning: {error}; retrying"));
                    self.interrupted.insert(kind.clone(), cause.clone());
                }
                if matches!(error, ListError::Forbidden(_))
                    && self.gaps.insert(kind.clone(), gap.clone()).is_none()
                {
                    Partial::new(vec![gap]).warn();
                }
            }
            WatchEvent::Listed => drop(self.gaps.remove(kind)),
            WatchEvent::Interrupted(cause) => {
                if !self.interrupted.values().any(|known| known == cause) {
                    say(&format!(
                        "warning: the watch of {kind} was interrupted: {cause}; retrying"
                    ));
                }
                self.interrupted.insert(kind.clone(), cause.clone());
            }
            WatchEvent::Resumed => self.recover(kind),
            WatchEvent::Listing | WatchEvent::Put(_) | WatchEvent::Deleted(_) => {}
        }
    }

    fn recover(&mut self, kind: &KindPattern) {
        if self.interrupted.remove(kind).is_some() && self.interrupted.is_empty() {
            say("note: watching again");
        }
    }
}

fn say(line: &str) {
    writeln!(io::stderr(), "{}", escape(line)).ok();
}
