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
    // They take turns, so that both meet the same noise.
    let warm_cache = files.path().join("cache");
    let pair = |_| Ok((time(&mut opa, r#""value": true"#)?, check(&warm_cache)?));
    let (opa, warm) = (0..101).map(pair).collect::<Result<_>>()?;
    let opa = median("`opa eval`, five checks", opa);
    let warm = median("`usher check`, default set, warm cache", warm);
    let cold = (0..5).map(|_| check(Scratch::new().path()));
    let cold = median(
        "`usher check`, default set, first run",
        cold.collect::<Result<_>>()?,
    );
    print_targets(&[
        ("Warm, over OPA's", warm.div_duration_f64(opa), AtMost(1.0)),
        ("Seconds for the first run", cold.as_secs_f64(), AtMost(2.0)),
    ]);
    Ok(())
}

fn median(name: &str, mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    let median = times[times.len() / 2];
    println!("| {name} | {:.1} ms |", milliseconds(median));
    median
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
