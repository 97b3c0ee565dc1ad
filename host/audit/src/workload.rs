//! What controllers make of workloads.

use serde_json::{Value, json};
use usher_contract::WorkloadKind;
use usher_kubernetes::server;
use usher_kubernetes::workloads::built_in_kind;
use usher_pipeline::controller_of;

/// Stands in for the uid of an object that has yet to be made.
pub(crate) const UID: &str = "00000000-0000-8000-8000-000000000000";

/// Whether it has run to its end, so that nothing will restart.
pub(crate) fn is_finished(object: &Value) -> bool {
    let status = &object["status"];
    let ends = |condition: &Value| {
        condition["status"] == "True"
            && matches!(condition["type"].as_str(), Some("Complete" | "Failed"))
    };
    match built_in_kind(object) {
        Some(WorkloadKind::Pod) => matches!(status["phase"].as_str(), Some("Succeeded" | "Failed")),
        Some(WorkloadKind::Job) => {
            (status["conditions"].as_array()).is_some_and(|all| all.iter().any(ends))
        }
        _ => false,
    }
}

/// Whether it is only a Deployment's record of an earlier revision.
pub(crate) fn is_history(object: &Value) -> bool {
    object["spec"]["replicas"] == 0
        && built_in_kind(object) == Some(WorkloadKind::ReplicaSet)
        && controller_of(object).is_some_and(|owner| owner["kind"] == "Deployment")
}

/// The next object that a workload's controller would create. What a custom controller makes is not known.
pub(crate) fn child_of(owner: &Value) -> Option<Value> {
    let kind = built_in_kind(owner)?;
    let (api_version, child, source) = match kind {
        WorkloadKind::Pod => return None,
        WorkloadKind::CronJob => ("batch/v1", "Job", owner.pointer("/spec/jobTemplate")?),
        WorkloadKind::Deployment => ("apps/v1", "ReplicaSet", owner.pointer("/spec/template")?),
        _ => ("v1", "Pod", owner.pointer(kind.template_path())?),
    };
    let metadata = &owner["metadata"];
    let name = metadata["name"].as_str()?;
    let mut object = json!({
        "apiVersion": api_version,
        "kind": child,
        "metadata": {
            "generateName": format!("{name}-"),
            "labels": source["metadata"]["labels"],
            "annotations": source["metadata"]["annotations"],
            "ownerReferences": [{
                "apiVersion": owner["apiVersion"], "kind": kind.name(), "name": name,
                "uid": metadata["uid"], "controller": true,
            }],
        },
        "spec": source["spec"].as_object()?,
    });
    match kind {
        WorkloadKind::Deployment => {
            object["spec"] = json!({"selector": owner["spec"]["selector"], "template": source});
        }
        WorkloadKind::StatefulSet => add_identity(&mut object, owner, name),
        _ => {}
    }
    server::receive(&mut object, metadata["namespace"].as_str()?);
    if child != "Pod" {
        server::generate(&mut object, UID);
    }
    Some(object)
}

/// A StatefulSet's Pod has a fixed name, and a volume for each claim template.
fn add_identity(pod: &mut Value, set: &Value, name: &str) {
    pod["metadata"]["name"] = format!("{name}-0").into();
    let claims = set["spec"]["volumeClaimTemplates"].as_array();
    let claims = (claims.into_iter().flatten()).filter_map(|c| c["metadata"]["name"].as_str());
    for claim in claims {
        let mut volumes = (pod["spec"]["volumes"].as_array().cloned()).unwrap_or_default();
        volumes.retain(|volume| volume["name"] != claim);
        let source = json!({"claimName": format!("{claim}-{name}-0")});
        volumes.push(json!({"name": claim, "persistentVolumeClaim": source}));
        pod["spec"]["volumes"] = volumes.into();
    }
}
