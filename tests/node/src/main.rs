//! `make test-node`: the image and the chart under a real kubelet, containerd and kube-proxy.

mod cluster;
mod evidence;
mod images;
mod load;
mod release;
mod shop;
mod steps;
mod vm;
mod wait;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};

use cluster::Cluster;
use images::{UsherArchive, busybox_archive};
use steps::{Old, Step, Trial};

/// Runs Usher's image and chart on a one-node cluster, in an emulated VM.
#[derive(Parser)]
#[command(
    override_usage = "make test-node [ARGS=\"STEP...\"] [NODE_IMAGE=ARCHIVE] [NODE_OLD_BINARY=FILE]"
)]
struct Options {
    /// The steps to run, by default all. They always run in this order
    steps: Vec<Step>,
    /// Print the chosen steps, and stop
    #[arg(long)]
    list: bool,
    // scripts/test-node passes the rest.
    #[arg(long, hide = true, required_unless_present = "list")]
    image: Option<PathBuf>,
    #[arg(long, hide = true, required_unless_present = "list")]
    logs: Option<PathBuf>,
    #[arg(long, hide = true, requires = "old_binary")]
    old_chart: Option<PathBuf>,
    #[arg(long, hide = true)]
    old_binary: Option<PathBuf>,
}

fn step_name(step: Step) -> String {
    let value = step.to_possible_value().expect("no step is hidden");
    value.get_name().to_owned()
}

fn main() -> ExitCode {
    let options = Options::parse();
    let steps: Vec<_> = (Step::value_variants().iter().copied())
        .filter(|step| options.steps.is_empty() || options.steps.contains(step))
        .collect();
    let (false, Some(image), Some(logs)) = (options.list, options.image, options.logs) else {
        for step in steps {
            println!("{}", step_name(step));
        }
        return ExitCode::SUCCESS;
    };
    let old =
        (options.old_chart.zip(options.old_binary)).map(|(chart, binary)| Old { chart, binary });
    let started = Instant::now();
    let passed = catch_unwind(|| run(&steps, &image, old.as_ref(), &logs)).unwrap_or(false);
    println!(
        "The node test {} after {} s. The logs are in {}.",
        if passed { "passed" } else { "FAILED" },
        started.elapsed().as_secs(),
        logs.display()
    );
    ExitCode::from(u8::from(!passed))
}

/// Stops at the first step that fails.
fn run(steps: &[Step], image: &Path, old: Option<&Old>, logs: &Path) -> bool {
    let report = |name: &str, started: Instant, seen: &str| {
        println!("{name:<12} {:>4} s  {seen}", started.elapsed().as_secs());
    };
    let image = UsherArchive::read(image);
    fs::create_dir_all(logs).expect("a folder for the logs");

    let started = Instant::now();
    let cluster = Cluster::start(&[&busybox_archive(), &image.bytes], logs);
    let trial = Trial::new(&cluster, &image.binary, old);
    report("boot", started, "the node is ready");
    for &step in steps {
        let started = Instant::now();
        let Ok(seen) = catch_unwind(AssertUnwindSafe(|| trial.run(step))) else {
            report(&step_name(step), started, "FAILED");
            evidence::collect(&cluster, logs);
            return false;
        };
        report(&step_name(step), started, &seen);
    }
    true
}
