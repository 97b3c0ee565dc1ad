//! `usher audit`, and the server's Reports.

mod dumps;
mod live;
pub mod reports;
mod table;

use serde_json::{Value, json};

use crate::e2e::fixtures::with_selector;

/// A Policy, with time enough for a busy machine. `more` is further keys of its spec.
fn policy(module: &str, more: &str) -> String {
    format!(
        "---\napiVersion: usher.dev/v1alpha1\nkind: Policy\nmetadata: {{name: {module}}}\n\
         spec: {{module: 'builtin:{module}', limits: {{timeout: 5s}}, {more}}}\n"
    )
}

fn privileged(name: &str, replicas: u32) -> Value {
    let mut workload = with_selector("Deployment", name);
    workload["spec"]["replicas"] = replicas.into();
    workload["spec"]["template"]["spec"]["containers"][0]["securityContext"] =
        json!({"privileged": true});
    workload
}

/// Each item of a list as the values at these pointers, joined by spaces.
fn lines(list: &Value, pointers: &[&str]) -> Vec<String> {
    let line = |item: &Value| {
        let word = |pointer: &&str| match item.pointer(pointer) {
            Some(Value::String(text)) => text.clone(),
            other => other.map_or("-".into(), Value::to_string),
        };
        pointers.iter().map(word).collect::<Vec<_>>().join(" ")
    };
    list.as_array().expect("a list").iter().map(line).collect()
}

const PRIVILEGED: &str = "/spec/template/spec/containers/0/securityContext/privileged";
