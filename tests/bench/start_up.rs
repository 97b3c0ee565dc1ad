//! `usher check` of one file, beside `opa eval`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use usher_testkit::{Scratch, repository};

use crate::measure::Target::AtMost;
use crate::measure::{milliseconds, print_targets};
use crate::peers::Opa;
use crate::{Result, configs, process, scenarios};

pub fn run() -> Result<()> {
    let files = Scratch::new();
    let manifest = repository().join("examples/bare.yaml");
    let check = |cache: &Path| {
        let mut command = Command::new(process::USHER);
        command.env("USHER_CACHE_DIR", cache);
        time(command.arg("check").arg(&manifest), "port-names")
    };
    let mut opa = Command::new(Opa::program()?);
    (opa.args(["eval", "data.system.main.response.allowed", "--data"]))
        .arg(files.write("five-checks.rego", configs::FIVE_CHECKS_IN_REGO))
        .arg("--input")
        .arg(files.write("review.json", scenarios::good_pod().to_string()));

    println!("\nOne file, from start to exit, on all cores\n");
    println!("| Command | Median |\n|---|--:|");
    let opa = median("`opa eval`, five checks", 51, || {
        time(&mut opa, r#""value": true"#)
    })?;
    let warm = median("`usher check`, default set, warm cache", 51, || {
        check(&files.path().join("cache"))
    })?;
    let cold = median("`usher check`, default set, first run", 5, || {
        check(Scratch::new().path())
    })?;
    print_targets(&[
        ("Warm, over OPA's", warm.div_duration_f64(opa), AtMost(1.0)),
        ("Seconds for the first run", cold.as_secs_f64(), AtMost(2.0)),
    ]);
    Ok(())
}

fn median(name: &str, runs: usize, mut run: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..runs).map(|_| run()).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    println!("| {name} | {:.1} ms |", milliseconds(times[runs / 2]));
    Ok(times[runs / 2])
}

/// How long a command takes to succeed, printing what is `expected`.
fn time(command: &mut Command, expected: &str) -> Result<Duration> {
    let start = Instant::now();
    let output = command.output()?;
    let elapsed = start.elapsed();
    if !output.status.success() || !String::from_utf8_lossy(&output.stdout).contains(expected) {
        return Err(format!("{command:?} did not print {expected}: {output:?}").into());
    }
    Ok(elapsed)
}
