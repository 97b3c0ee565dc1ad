//! `usher check` of one file, beside `opa eval`, and how `usher serve` starts.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use usher_testkit::{Scratch, ServerBuilder, repository};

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
    let [cold_serve, warm_serve] = [Path::new(""), &warm_cache].map(|cache| {
        let name = if cache == warm_cache {
            "warm cache"
        } else {
            "no cache"
        };
        median(
            &format!("`usher serve`, default set, until ready, {name}"),
            (0..7).map(|_| until_ready(cache)).collect(),
        )
    });
    let [cold_many, warm_many] = [Path::new(""), &warm_cache].map(many_rules_peak_mib);
    print_targets(&[
        ("Warm, over OPA's", warm.div_duration_f64(opa), AtMost(1.0)),
        (
            "First run, over a warm one",
            cold.div_duration_f64(warm),
            AtMost(3.0),
        ),
        (
            "Milliseconds for a cold `serve`",
            milliseconds(cold_serve),
            AtMost(milliseconds(5 * warm_serve).max(300.0)),
        ),
        (
            "Peak MiB of 60 CEL policies, cold",
            cold_many?,
            AtMost(80.0),
        ),
        ("The same, warm", warm_many?, AtMost(80.0)),
    ]);
    Ok(())
}

fn serve(cache: &Path) -> ServerBuilder {
    ServerBuilder::new(usher_testkit::Command::new(process::USHER).arg("serve"))
        .env("USHER_CACHE_DIR", cache)
}

fn until_ready(cache: &Path) -> Duration {
    let (builder, start) = (serve(cache), Instant::now());
    let server = builder.spawn();
    while !server.is_ready() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "the server did not become ready"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    start.elapsed()
}

fn many_rules_peak_mib(cache: &Path) -> Result<f64> {
    let rule = |at| {
        let rule = json!({"expression": format!("object.metadata.name != 'pod-{at}'")});
        configs::policy(
            &format!("rule-{at}"),
            "cel",
            &json!({"kinds": ["Pod"], "validations": [rule]}),
        )
    };
    let config = String::from_iter((0..60).map(rule));
    drop(serve(cache).config(&config).start());
    let server = serve(cache).config(&config).start();
    for _ in 0..100 {
        server.validate(&scenarios::good_pod()).expect_allowed();
    }
    Ok(process::memory(server.id())?.peak_mib)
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
