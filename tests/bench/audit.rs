//! How `usher audit` grows with a dump.

use std::time::Duration;

use serde_json::json;
use usher_testkit::{Scratch, review};

use crate::{Result, check, process};

pub const NAME: &str = "audit";

const MOST_SECONDS: f64 = 5.0;
const MOST_MIB: f64 = 200.0;

pub fn run() -> Result<()> {
    let files = Scratch::new();
    // The first run fills the compile cache.
    measure(&files, 1000)?;
    println!(
        "`usher audit --state -o json` with the default policies, on {}",
        process::cpu_model()
    );
    println!("\n| Workloads | Time | Time/workload | Peak RSS |\n|--:|--:|--:|--:|");
    for count in [1000, 3000, 10_000] {
        let (time, peak_mib) = measure(&files, count)?;
        let seconds = time.as_secs_f64();
        let each = seconds * 1e3 / f64::from(count);
        println!("| {count} | {seconds:.2} s | {each:.2} ms | {peak_mib:.1} MiB |");
        if seconds > MOST_SECONDS || peak_mib > MOST_MIB || peak_mib == 0.0 {
            return Err(format!("it must stay within {MOST_SECONDS} s and {MOST_MIB} MiB").into());
        }
    }
    println!();
    Ok(())
}

/// One `List` of Deployments as an API server sent them, each with a warning.
fn measure(files: &Scratch, count: u32) -> Result<(Duration, f64)> {
    let mut deployment = review::recorded("deployment-replace")["request"]["oldObject"].take();
    deployment["spec"]["template"]["spec"]["hostPID"] = true.into();
    let item = |index: u32| {
        deployment["metadata"]["name"] = format!("web-{index}").into();
        deployment["metadata"]["namespace"] = format!("team-{}", index % 100).into();
        deployment["metadata"]["uid"] = json!(index.to_string());
        deployment.to_string()
    };
    let items = (0..count).map(item).collect::<Vec<_>>().join(",");
    let list = format!(r#"{{"apiVersion":"v1","items":[{items}],"kind":"List"}}"#);
    let dump = files.write("dump.json", list);
    check::timed(&["audit", "-o", "json", "--state"], &dump)
}
