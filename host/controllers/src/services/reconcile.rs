//! Carries out the plan for one workload, on objects fresh from the API server.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use serde_json::{Value, json};
use usher_cluster::{ApiError, Cluster, ObjectName, Resource};
use usher_contract::WorkloadKind;

use super::plan::{Step, plan};
use super::workload::resources;
use crate::Leader;

/// A hash that is the same on every replica.
fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(crate) fn services() -> Resource {
    Resource::namespaced("v1", "Service", "services")
}

pub(crate) struct Reconciler {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) leader: Leader,
    pub(crate) types: Vec<String>,
}

impl Reconciler {
    /// False means that it must be tried again.
    pub(crate) async fn reconcile(
        &self,
        kind: WorkloadKind,
        key: &ObjectName,
    ) -> Result<bool, ApiError> {
        let Some((_, resource)) = resources().find(|(own, _)| *own == kind) else {
            return Ok(true);
        };
        let (kind, namespace, name) = (kind.name(), &key.namespace, &key.name);
        let [owner, service] =
            [resource, services()].map(|it| self.cluster.object(&it, namespace, name));
        let (current, Some(workload)) = (service.get().await?, owner.get().await?) else {
            return Ok(true);
        };
        if !self.leader.is_leader() {
            return Ok(false);
        }
        let (verb, outcome) = match plan(&workload, current.as_ref(), &self.types) {
            Step::Nothing => return Ok(true),
            Step::Warn(reason, message) => {
                return self.warn(key, &workload, reason, &message).await;
            }
            Step::Write(wanted) => ("wrote", service.write(&wanted).await),
            Step::Delete(current) => ("deleted", service.delete(&current).await),
        };
        match &outcome {
            Ok(true) => tracing::info!(kind, namespace, name, "{verb} a workload's Service"),
            // A quota or another webhook, say, which the workload's owner should hear of.
            Err(ApiError::Rejected(_, cause)) => {
                let message = format!("The API server refused a change to the Service: {cause}");
                self.warn(key, &workload, "ServiceFailed", &message).await?;
            }
            _ => {}
        }
        outcome
    }

    /// The Event is named after the workload and what it says, so a
    /// retry or another leader meets a conflict and adds no second one.
    async fn warn(
        &self,
        key: &ObjectName,
        workload: &Value,
        reason: &str,
        message: &str,
    ) -> Result<bool, ApiError> {
        let metadata = &workload["metadata"];
        let name = format!(
            "usher-service.{:016x}",
            digest((&metadata["uid"], reason, message))
        );
        let now = format!("{:.0}", jiff::Timestamp::now());
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": workload["apiVersion"], "kind": workload["kind"],
                "namespace": key.namespace, "name": key.name, "uid": metadata["uid"],
            },
            "type": "Warning", "reason": reason, "message": message,
            "source": {"component": "usher"},
            "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        let events = Resource::namespaced("v1", "Event", "events");
        let object = self.cluster.object(&events, &key.namespace, &name);
        object.write(&event).await.map(|_| true)
    }
}
