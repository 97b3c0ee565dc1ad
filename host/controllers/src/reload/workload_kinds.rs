//! The workload kinds that the configuration and the cluster's WorkloadKind objects declare.

use std::sync::Arc;

use serde_json::Value;
use usher_kubernetes::workloads::WorkloadTypes;
use usher_loader::{Config, WorkloadDocument};

use crate::reload::objects::document;

/// An object overrides the configuration, as a Policy object does. Of two objects
/// that declare one kind, the first by name stands.
pub(crate) fn declared(objects: &[Arc<Value>], config: &Config) -> WorkloadTypes {
    let of_objects = objects.iter().filter_map(|object| {
        let name = object["metadata"]["name"].as_str();
        let document = document("WorkloadKind", object, &object["spec"]);
        WorkloadDocument::from_value(&document)
            .inspect_err(|error| tracing::error!(name, error, "a WorkloadKind is ignored"))
            .ok()
    });
    let all = of_objects.chain(config.workloads.iter().cloned());
    all.map(|document| document.declared).collect()
}
