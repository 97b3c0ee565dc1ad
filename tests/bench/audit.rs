//! How `usher audit` grows with a dump.

use std::time::Duration;

use serde_json::json;
use usher_testkit::{Scratch, review};

use crate::measure::Target::AtMost;
use crate::measure::print_targets;
use crate::{Result, check};

pub fn run() -> Result<()> {
    let (time, peak_mib) = check::growth("`usher audit --state -o json`", "Workloads", measure)?;
    print_targets(&[
        ("Seconds for 10,000", time.as_secs_f64(), AtMost(5.0)),
        ("MiB for 10,000", peak_mib, AtMost(200.0)),
    ]);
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
