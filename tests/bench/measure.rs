//! One webhook under load, as a row of a table.

use std::time::Duration;

use crate::load::{self, Timings};
use crate::peers::Peer;
use crate::process::{self, Cores, Memory};
use crate::scenarios::Scenario;
use crate::{Options, Result};

const WARM_UP: Duration = Duration::from_secs(1);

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

/// Measures webhooks in turn, and prints each as it is done.
pub struct Table<'a> {
    cores: &'a Cores,
    options: &'a Options,
}

impl<'a> Table<'a> {
    pub fn new(title: &str, cores: &'a Cores, options: &'a Options) -> Self {
        println!(
            "\n{title}: server on core {}, load on core {}, {} HTTP/1.1 connections, {} s each\n",
            cores.server, cores.load, options.connections, options.seconds,
        );
        println!("| Work | Requests/s | p50 | p99 | CPU/request | RSS | Peak RSS |");
        println!("|---|--:|--:|--:|--:|--:|--:|");
        Self { cores, options }
    }

    pub fn measure(&self, name: &str, peer: &dyn Peer, scenario: &Scenario) -> Result<Measurement> {
        let _pinned = self.cores.pin_to_load();
        let (endpoint, connections) = (peer.endpoint(), self.options.connections);
        scenario.check_verdicts(name, &endpoint);
        let run = |duration| load::run(&endpoint, scenario, connections, duration);
        let cpu_time = || peer.process_id().map(process::cpu_time).transpose();
        run(WARM_UP)?;
        let before = cpu_time()?;
        let timings = run(Duration::from_secs(self.options.seconds))?;
        let usage = match (peer.process_id(), before, cpu_time()?) {
            (Some(id), Some(before), Some(after)) => Some(Usage {
                cpu_per_request: (after - before).div_f64(timings.count() as f64),
                memory: process::memory(id)?,
            }),
            _ => None,
        };
        let measured = Measurement { timings, usage };
        print_row(name, &measured);
        Ok(measured)
    }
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
