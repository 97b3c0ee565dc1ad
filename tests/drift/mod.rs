//! `usher drift`, against real API servers and against dumps.

mod dumps;
mod live;

use serde_json::Value;

/// Each result that is not equivalent, as `Kind/name status` or `Kind/name path change`.
fn drifted(cluster: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().expect("text").to_owned();
    let mut lines = Vec::new();
    for result in cluster["results"].as_array().expect("results") {
        let id = format!("{}/{}", text(&result["kind"]), text(&result["name"]));
        if result["status"] == "missing" || result["status"] == "unknown" {
            lines.push(format!("{id} {}", text(&result["status"])));
        }
        for one in result["differences"].as_array().expect("differences") {
            lines.push(format!(
                "{id} {} {}",
                text(&one["path"]),
                text(&one["change"])
            ));
        }
    }
    lines
}
