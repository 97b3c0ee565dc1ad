//! Webhooks under load, as the rows of a table.

use std::sync::Arc;
use std::time::Duration;

use crate::load::{Script, Timings};
use crate::peers::Peer;
use crate::process::{self, Cores, Memory};
use crate::scenarios::Scenario;
use crate::{Options, Result};

const TURN: Duration = Duration::from_millis(500);

pub struct Measurement {
    pub timings: Timings,
    /// None for a webhook that the benchmark did not start.
    pub usage: Option<Usage>,
}

/// What the server's process used.
pub struct Usage {
    pub cpu_per_request: Duration,
    pub memory: Memory,
}

impl Measurement {
    /// The time that each request kept the server's core busy, in microseconds.
    pub fn cost(&self) -> f64 {
        1e6 / self.timings.per_second()
    }
}

/// A webhook, and what to send it.
pub struct Row {
    name: String,
    peer: Box<dyn Peer>,
    scenario: Scenario,
}

impl Row {
    pub fn new(name: impl Into<String>, peer: impl Peer + 'static, scenario: Scenario) -> Self {
        Self {
            name: name.into(),
            peer: Box::new(peer),
            scenario,
        }
    }

    fn cpu_time(&self) -> Result<Duration> {
        (self.peer.process_id()).map_or(Ok(Duration::ZERO), process::cpu_time)
    }
}

/// One row's turn at being loaded.
struct Turn {
    timings: Timings,
    cpu: Duration,
    memory: Option<Memory>,
}

/// Measures the rows and prints them as a table. They take short turns, so that
/// a machine whose speed drifts slows them all alike.
pub fn table(
    title: &str,
    rows: &[Row],
    cores: &Cores,
    options: &Options,
) -> Result<Vec<Measurement>> {
    println!(
        "\n{title}: server on core {}, load on core {}, {} HTTP/1.1 connections, {} s each\n",
        cores.server, cores.load, options.connections, options.seconds,
    );
    let _pinned = cores.pin_to_load();
    let scripts = rows.iter().map(|row| {
        row.scenario.check_verdicts(&row.name, &row.peer.endpoint());
        Script::new(&row.scenario, options.connections)
    });
    let scripts: Vec<_> = scripts.collect();
    let turn = |(row, script): (&Row, &Arc<Script>)| -> Result<Turn> {
        let before = row.cpu_time()?;
        Ok(Turn {
            timings: script.run(&row.peer.endpoint(), TURN)?,
            cpu: row.cpu_time()? - before,
            memory: row.peer.process_id().map(process::memory).transpose()?,
        })
    };
    let round = || {
        rows.iter()
            .zip(&scripts)
            .map(turn)
            .collect::<Result<Vec<_>>>()
    };
    // The first is a warm-up.
    round()?;
    let mut turns: Vec<Vec<Turn>> = rows.iter().map(|_| Vec::new()).collect();
    for _ in 0..Duration::from_secs(options.seconds).as_millis() / TURN.as_millis() {
        (turns.iter_mut().zip(round()?)).for_each(|(turns, turn)| turns.push(turn));
    }

    println!("| Work | Requests/s | p50 | p99 | CPU/request | RSS | Peak RSS |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let measured: Vec<_> = turns.into_iter().map(add_up).collect();
    (rows.iter().zip(&measured)).for_each(|(row, measured)| print_row(&row.name, measured));
    Ok(measured)
}

fn add_up(mut turns: Vec<Turn>) -> Measurement {
    let cpu: Duration = turns.iter().map(|turn| turn.cpu).sum();
    let memory = turns.last_mut().and_then(|turn| turn.memory.take());
    let timings = Timings::join(turns.into_iter().map(|turn| turn.timings));
    let usage = memory.map(|memory| Usage {
        cpu_per_request: cpu.div_f64(timings.count() as f64),
        memory,
    });
    Measurement { timings, usage }
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

fn print_row(name: &str, Measurement { timings, usage }: &Measurement) {
    let usage = usage.as_ref().map_or("- | - | -".to_owned(), |usage| {
        format!(
            "{:.3} ms | {:.1} MiB | {:.1} MiB",
            milliseconds(usage.cpu_per_request),
            usage.memory.resident_mib,
            usage.memory.peak_mib,
        )
    });
    println!(
        "| {name} | {:.0} | {:.2} ms | {:.2} ms | {usage} |",
        timings.per_second(),
        milliseconds(timings.percentile(50)),
        milliseconds(timings.percentile(99)),
    );
}

/// Prints figures beside their targets. A miss is shown, and does not fail the run.
pub fn print_targets(targets: &[(&str, f64, Target)]) {
    println!("\n| Figure | Measured | Target | Met |\n|---|--:|--:|---|");
    for (name, figure, target) in targets {
        let (wanted, met) = match *target {
            Target::AtLeast(least) => (format!("≥ {least:.2}"), *figure >= least),
            Target::AtMost(most) => (format!("≤ {most:.2}"), *figure <= most),
        };
        let met = if met { "yes" } else { "NO" };
        println!("| {name} | {figure:.2} | {wanted} | {met} |");
    }
}

pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}
