//! Changing a running server's policies.

mod files;
mod freeing;
mod objects;

use serde_json::{Value, json};
use usher_testkit::{Answer, Server, eventually_ok, review};

fn document(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec})
}

/// A spec for the guest `rogue-validator`, that denies everything with this message.
fn denying(module: &str, message: &str) -> Value {
    let settings = json!({"needs": {"kinds": ["*"]}, "always": [["deny", message]]});
    json!({"module": module, "limits": {"timeout": "9s"}, "settings": settings})
}

fn judge(server: &Server) -> Answer {
    server.validate(&review::recorded("deployment-create"))
}

/// Waits until the denial of a Deployment has all of `present` and none of `absent`.
#[track_caller]
fn await_denial(server: &Server, present: &[&str], absent: &[&str]) {
    eventually_ok("another denial", || {
        let message = judge(server).message;
        let has = |text: &&str| message.contains(text);
        (present.iter().all(has) && !absent.iter().any(has))
            .then_some(())
            .ok_or(message)
    });
}

fn metrics(server: &Server) -> String {
    server.admin().get("/metrics").body
}

#[track_caller]
fn await_metric(server: &Server, line: &str) {
    server.wait_until(line, || metrics(server).lines().any(|own| own == line));
}
