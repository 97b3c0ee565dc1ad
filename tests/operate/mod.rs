//! The server under overload, slow clients and outages, and what it reports.

mod annotation;
mod outage;
mod overload;
mod records;
mod slow_clients;

use serde_json::{Value, json};
use usher_testkit::{Server, metric, review};

use crate::host::{pod, scripted};

#[track_caller]
fn wait_for(server: &Server, series: &str, holds: impl Fn(f64) -> bool) {
    server.wait_until(series, || metric(server, series).is_some_and(&holds));
}

/// The creation of a Pod with this name, with steps for each policy.
fn creating(name: &str, steps: Value) -> Value {
    let mut pod = pod();
    pod["metadata"]["name"] = json!(name);
    scripted(review::create(&pod), steps)
}
