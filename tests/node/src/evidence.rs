//! What to keep of a cluster in which a step has failed.

use std::fs;
use std::path::Path;

use crate::cluster::{Cluster, name};
use crate::release::NAMESPACE;

/// Writes the Pods, the events, the Policy objects and Usher's logs into `logs`.
pub fn collect(cluster: &Cluster, logs: &Path) {
    if !cluster.is_running() {
        return;
    }
    let save = |file: &str, path: &str| {
        let text = cluster.text(path).unwrap_or_else(|error| error);
        if let Err(error) = fs::write(logs.join(file), text) {
            eprintln!("cannot write {file}: {error}");
        }
    };
    save("pods.json", "/api/v1/pods?pretty=true");
    save("events.json", "/api/v1/events?pretty=true");
    save(
        "policies.json",
        "/apis/usher.dev/v1alpha1/policies?pretty=true",
    );
    for pod in cluster.pods(NAMESPACE).unwrap_or_default() {
        let pod = name(&pod);
        let path = format!("/api/v1/namespaces/{NAMESPACE}/pods/{pod}/log");
        save(&format!("{pod}.log"), &path);
    }
}
