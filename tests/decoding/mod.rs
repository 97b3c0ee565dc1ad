//! What `usher check` does in the API server's place.

mod faults;
mod table;

use serde_json::Value;

use crate::support::usher;

/// The results of `usher check` for this text, which must end with this code.
#[track_caller]
fn check(input: &str, arguments: &[&str], code: i32) -> Vec<Value> {
    let command = usher().command().args(["check", "-o", "json"]);
    let output = command.args(arguments).stdin(input).run().expect_code(code);
    serde_json::from_value(output.json()["results"].take()).expect("results")
}

/// Each finding of a result as `action policy/rule path:line: message`.
fn findings(result: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let [action, policy, rule, path, message] = ["action", "policy", "rule", "path", "message"]
            .map(|key| finding[key].as_str().unwrap_or_default());
        format!(
            "{action} {policy}/{rule} {path}:{}: {message}",
            finding["line"]
        )
    };
    result["findings"]
        .as_array()
        .expect("findings")
        .iter()
        .map(line)
        .collect()
}
