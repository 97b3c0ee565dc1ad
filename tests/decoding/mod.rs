//! What `usher check` does in the API server's place.

mod faults;
mod probe;
mod received;
mod table;
mod updates;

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

/// The kinds whose empty fields and defaults are known. So are a Pod's, but
/// admission plugins stand between it and a webhook.
const KINDS: [&str; 18] = [
    "apps/v1/DaemonSet",
    "apps/v1/Deployment",
    "apps/v1/ReplicaSet",
    "apps/v1/StatefulSet",
    "autoscaling/v2/HorizontalPodAutoscaler",
    "batch/v1/CronJob",
    "batch/v1/Job",
    "networking.k8s.io/v1/Ingress",
    "networking.k8s.io/v1/NetworkPolicy",
    "policy/v1/PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1/Role",
    "rbac.authorization.k8s.io/v1/RoleBinding",
    "v1/ConfigMap",
    "v1/PersistentVolumeClaim",
    "v1/ReplicationController",
    "v1/Secret",
    "v1/Service",
    "v1/ServiceAccount",
];

/// Gives an object a type such as `apps/v1/Deployment`.
fn of_kind(kind: &str, mut object: Value) -> Value {
    let (api_version, kind) = kind.rsplit_once('/').expect("an apiVersion and a kind");
    object["apiVersion"] = api_version.into();
    object["kind"] = kind.into();
    object
}
