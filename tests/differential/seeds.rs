//! The valid workloads that the edits start from.

use serde_json::{Value, json};

/// Every workload with every pod spec, each under a name of its own.
pub fn all() -> Vec<Value> {
    let [workloads, pods] = [include_str!("workloads.yaml"), include_str!("pods.yaml")]
        .map(|text| usher_manifest::parse(text).expect("valid YAML"));
    let mut seeds = Vec::new();
    for workload in &workloads {
        for (index, pod) in pods.iter().enumerate() {
            let mut seed = workload.clone();
            json_patch::merge(&mut seed, &at_pod_spec(workload, pod));
            if let Some(name) = workload["metadata"]["name"].as_str() {
                seed["metadata"]["name"] = json!(format!("{name}-{index}"));
            }
            seeds.push(seed);
        }
    }
    seeds
}

/// The pointer to a workload's pod spec.
pub fn pod_spec_path(workload: &Value) -> &'static str {
    match workload["kind"].as_str() {
        Some("Pod") => "/spec",
        Some("CronJob") => "/spec/jobTemplate/spec/template/spec",
        _ => "/spec/template/spec",
    }
}

fn at_pod_spec(workload: &Value, pod: &Value) -> Value {
    let keys = pod_spec_path(workload)[1..].rsplit('/');
    keys.fold(pod.clone(), |inner, key| json!({key: inner}))
}
