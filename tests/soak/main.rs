//! `make soak`: two replicas from the chart, under load through everything that
//! happens to them in a cluster. Any failed or wrong answer fails the run.
//! Before that, one server is put under more than it can take.

mod growth;
mod load;
mod pressure;
mod service;
mod trial;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use usher_testkit::{Command, ControlPlane};

use trial::Trial;

const RELOADS: u32 = 50;
/// Memory is first read once the caches and the allocator have settled.
const SETTLING_RELOADS: u32 = 10;
/// What two readings of a steady process can differ by.
const MEMORY_NOISE_MIB: f64 = 10.0;
const RELOAD_TARGET: Duration = Duration::from_secs(10);

/// Keeps two replicas under load through restarts, a CA rotation and reloads.
#[derive(Parser)]
struct Options {
    /// The least time between reloads, in seconds.
    #[arg(long, default_value_t = 2)]
    pace: u64,
    /// Stop after the overload, before the replicas start.
    #[arg(long)]
    overload_only: bool,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn usher() -> Command {
    Command::new(env!("CARGO_BIN_EXE_usher"))
}

/// Prints a figure, and says whether it is under its bound.
fn under(what: &str, figure: f64, bound: f64) -> bool {
    println!(
        "{what}: {figure:.1}, {} {bound}",
        if figure < bound { "under" } else { "NOT UNDER" }
    );
    figure < bound
}

fn main() -> ExitCode {
    let options = Options::parse();
    if !options.bench {
        println!("The soak is not a test: run `make soak`.");
        return ExitCode::SUCCESS;
    }
    let is_fair = ControlPlane::private()
        .start()
        .is_some_and(|plane| pressure::fresh_lookups(&plane));
    let withstands_overload = is_fair & pressure::run() & growth::run();
    if options.overload_only {
        return ExitCode::from(u8::from(!withstands_overload));
    }
    let Some(mut trial) = ControlPlane::private().start().and_then(Trial::start) else {
        eprintln!("The soak needs a control plane and helm: see docs/development.md.");
        return ExitCode::FAILURE;
    };
    let started = Instant::now();
    let step = |name: &str| println!("{:>4} s  {name}", started.elapsed().as_secs());
    let load = trial.load();

    step("rolling restart");
    trial.restart_replicas();
    step("CA rotation");
    trial.rotate_ca();
    step("policy reloads, every fifth broken");
    let (mut slowest, mut settled) = (Duration::ZERO, Vec::new());
    for revision in 1..=RELOADS {
        let took = trial.reload(revision, revision % 5 == 3);
        slowest = slowest.max(took);
        std::thread::sleep(Duration::from_secs(options.pace).saturating_sub(took));
        if revision == SETTLING_RELOADS {
            settled = trial.memory();
        }
        if revision == RELOADS / 2 {
            step("API server restart");
            load.without_api_server(|| trial.restart_api_server());
        }
    }
    let last = trial.memory();
    step("done");

    let mut sound = load.finish() && withstands_overload;
    println!("slowest reload: {slowest:.1?}");
    sound &= slowest <= RELOAD_TARGET;
    for (before, after) in settled.iter().zip(&last) {
        println!(
            "RSS: {before:.1} MiB after {SETTLING_RELOADS} reloads, {after:.1} MiB after {RELOADS}"
        );
        sound &= after - before <= MEMORY_NOISE_MIB;
    }
    println!("The soak {}.", if sound { "passed" } else { "FAILED" });
    ExitCode::from(u8::from(!sound))
}
