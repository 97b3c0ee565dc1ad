//! `usher workloads`.

mod dumps;
mod live;
mod watch;

use std::path::Path;

use serde_json::{Value, json};
use usher_testkit::Command;

use crate::support::usher;

fn workloads(option: &str, path: &Path) -> Command {
    usher().command().args(["workloads", option]).arg(path)
}

/// A workload whose Pods have the label `app: NAME`.
fn workload(api_version: &str, kind: &str, name: &str) -> Value {
    let containers = json!([{"name": "main", "image": "nginx:1.27"}]);
    let template =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": containers}});
    let mut spec = json!({"template": template});
    match kind {
        "Pod" => spec = json!({"containers": containers}),
        "ReplicationController" => {}
        "Job" | "CronJob" => spec["template"]["spec"]["restartPolicy"] = json!("Never"),
        _ => spec["selector"] = json!({"matchLabels": {"app": name}}),
    }
    if kind == "CronJob" {
        spec = json!({"schedule": "0 0 1 1 *", "suspend": true, "jobTemplate": {"spec": spec}});
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// One field of each item of a list.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    let items = list.as_array().into_iter().flatten();
    items
        .map(|item| item[field].as_str().unwrap_or("null"))
        .collect()
}

/// A table with one space between its cells.
fn squeezed(table: &str) -> String {
    let line = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    table.lines().map(line).collect()
}
