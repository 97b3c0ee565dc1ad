//! `make bench`: the webhook under load over TLS, with the server on one core
//! and the load on another. It needs Linux, for `/proc` and `taskset`.

mod audit;
mod check;
mod large_cluster;
mod load;
mod peers;
mod process;
mod scenarios;

use std::error::Error;
use std::time::Duration;

use clap::Parser;

use load::Timings;
use process::Cores;
use scenarios::Scenario;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Measures the webhook under load.
#[derive(Parser)]
struct Options {
    /// Run only the scenarios whose name contains this.
    #[arg(default_value = "")]
    filter: String,
    /// How long to time each scenario.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// How many connections to keep busy.
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    connections: u16,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Measurement {
    timings: Timings,
    cpu: Duration,
    memory: process::Memory,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if !options.bench {
        println!("The benchmark is not a test: run `make bench`.");
        return Ok(());
    }
    let mut scenarios = scenarios::all();
    scenarios.retain(|scenario| scenario.name.contains(&options.filter));
    let large = large_cluster::NAME.contains(&options.filter);
    let (checks, audits) = (
        check::NAME.contains(&options.filter),
        audit::NAME.contains(&options.filter),
    );
    if checks {
        check::run()?;
    }
    if audits {
        audit::run()?;
    }
    if (checks || audits) && scenarios.is_empty() && !large {
        return Ok(());
    }
    if scenarios.is_empty() && !large {
        return Err(format!("no scenario's name contains {:?}", options.filter).into());
    }
    let cores = Cores::claim()?;
    print_heading(&options, &cores);
    for scenario in &scenarios {
        print_row(scenario.name, &measure(scenario, &cores, &options)?);
    }
    if large {
        large_cluster::run(&cores, &options)?;
    }
    Ok(())
}

fn measure(scenario: &Scenario, cores: &Cores, options: &Options) -> Result<Measurement> {
    measure_peer(scenario, &*(scenario.start)(cores), options)
}

fn measure_peer(
    scenario: &Scenario,
    peer: &dyn peers::Peer,
    options: &Options,
) -> Result<Measurement> {
    scenario.check_verdicts(&peer.endpoint());
    let run = |duration| load::run(&peer.endpoint(), scenario, options.connections, duration);
    run(Duration::from_secs(1))?;
    let before = process::cpu_time(peer.process_id())?;
    let timings = run(Duration::from_secs(options.seconds))?;
    Ok(Measurement {
        timings,
        cpu: process::cpu_time(peer.process_id())? - before,
        memory: process::memory(peer.process_id())?,
    })
}

fn print_heading(options: &Options, cores: &Cores) {
    println!(
        "{}; server on core {}, load on core {}; {} connections, HTTP/1.1 over TLS; {} s each",
        process::cpu_model(),
        cores.server,
        cores.load,
        options.connections,
        options.seconds,
    );
    if cfg!(debug_assertions) {
        println!("This is an unoptimised build, so the figures say nothing about a release.");
    }
    println!("\n| Scenario | Requests/s | p50 | p99 | CPU/request | RSS | Peak RSS |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
}

fn print_row(name: &str, measured: &Measurement) {
    let Measurement {
        timings,
        cpu,
        memory,
    } = measured;
    let ms = |duration: Duration| duration.as_secs_f64() * 1e3;
    println!(
        "| {name} | {:.0} | {:.2} ms | {:.2} ms | {:.3} ms | {:.1} MiB | {:.1} MiB |",
        timings.per_second(),
        ms(timings.percentile(50)),
        ms(timings.percentile(99)),
        ms(*cpu) / timings.count() as f64,
        memory.resident_mib,
        memory.peak_mib,
    );
}
