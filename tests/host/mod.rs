//! What the host promises whatever a policy does, shown with the guests in
//! `tests/guests` behind the real server.

mod cache;
mod configuration;
mod exceptions;
mod guards;
mod loading;
mod matching;
mod sandbox;
mod visibility;

use serde_json::{Value, json};
use usher_testkit::{Answer, Output, Scratch, Server, ServerBuilder, guest, review};

use crate::support::usher;

const GUESTS: [&str; 3] = ["rogue", "rogue-validator", "rogue-wasi"];

/// A Policy for a test guest, which follows the steps given under its name.
pub fn policy(name: &str, module: &str, needs: Value, mut spec: Value) -> Value {
    spec["module"] = json!(format!("./{module}.wasm"));
    spec["settings"]["id"] = json!(name);
    spec["settings"]["needs"] = needs;
    if spec["limits"].is_null() {
        spec["limits"] = json!({"timeout": "8s"});
    }
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec})
}

/// A mutator of every kind that may write these paths.
pub fn mutator(name: &str, writes: &[&str], spec: Value) -> Value {
    policy(
        name,
        "rogue",
        json!({"kinds": ["*"], "writes": writes}),
        spec,
    )
}

/// A validator of every kind that reads everything.
pub fn validator(name: &str, spec: Value) -> Value {
    policy(name, "rogue-validator", json!({"kinds": ["*"]}), spec)
}

pub fn stream(documents: &[Value]) -> String {
    documents
        .iter()
        .map(|document| format!("{document}\n"))
        .collect()
}

pub fn server_with(policies: &[Value]) -> ServerBuilder {
    let server = usher().serve().config(&stream(policies));
    (GUESTS.iter()).fold(server, |server, name| {
        server.file(&format!("{name}.wasm"), guest(name))
    })
}

pub fn serve(policies: &[Value]) -> Server {
    server_with(policies).start()
}

/// A folder with the guests, these policies in `config.yaml`, and `pod.json`.
fn folder_with(policies: &[Value]) -> Scratch {
    let folder = Scratch::new();
    for name in GUESTS {
        folder.write(&format!("{name}.wasm"), guest(name));
    }
    folder.write("config.yaml", stream(policies));
    folder.write("pod.json", pod().to_string());
    folder
}

fn check_in(folder: &Scratch) -> usher_testkit::Command {
    let command = usher().command().current_dir(folder.path());
    command.args(["check", "pod.json", "--config", "config.yaml"])
}

fn check_with(policies: &[Value]) -> Output {
    check_in(&folder_with(policies)).run()
}

/// The review, with steps for each policy by name.
pub fn scripted(mut review: Value, steps: Value) -> Value {
    review["request"]["options"] = steps;
    review
}

fn creating(object: &Value, steps: Value) -> Value {
    scripted(review::create(object), steps)
}

fn updating(old: &Value, object: &Value, steps: Value) -> Value {
    scripted(review::update(old, object), steps)
}

/// What the guests reported with `tell`, `count`, `get` and `list`.
fn told(answer: &Answer) -> Vec<Value> {
    let parse = |warning: &String| {
        let (_, json) = warning.split_once("rule: ").expect("a guest's advice");
        serde_json::from_str(json).unwrap_or_else(|_| panic!("not JSON: {warning}"))
    };
    answer.warnings.iter().map(parse).collect()
}

pub fn pod() -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]},
    })
}

fn workload(api_version: &str, kind: &str) -> Value {
    json!({
        "apiVersion": api_version, "kind": kind, "metadata": {"name": "web"},
        "spec": {"template": {"spec": pod()["spec"]}},
    })
}

fn deployment() -> Value {
    workload("apps/v1", "Deployment")
}

/// A copy with a value at a path.
pub fn with(object: &Value, path: &str, value: Value) -> Value {
    let mut object = object.clone();
    usher_contract::Edit::Set(path.to_owned(), value)
        .apply(&mut object)
        .expect("the path fits");
    object
}
