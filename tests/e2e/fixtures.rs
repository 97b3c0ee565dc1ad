//! Bare manifests, and a namespace with Usher in front of it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Namespace, Output, Registration, Server, eventually_ok};

use crate::support::usher;

pub const KINDS: [&str; 8] = [
    "Pod",
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "DaemonSet",
    "StatefulSet",
    "Job",
    "CronJob",
];
pub const REGISTRY: &str = "registry.example.com";
pub const SELECTOR_KEY: &str = "workload.user.cattle.io/workloadselector";

/// Usher with its default policies, admitting one namespace until it is dropped.
pub struct Installed<'a> {
    _webhooks: Registration<'a>,
    pub server: Server,
}

pub fn install<'a>(namespace: &Namespace<'a>) -> Installed<'a> {
    let server = usher()
        .serve()
        .kubeconfig(namespace.plane().kubeconfig())
        .start();
    Installed {
        _webhooks: namespace.webhook(&server).register(),
        server,
    }
}

/// A namespace on the shared control plane that holds the pull secret `registry`.
#[track_caller]
pub fn namespace(prefix: &str) -> Option<Namespace<'static>> {
    let namespace = ControlPlane::shared()?.namespace(prefix);
    namespace.create(&pull_secret("registry", REGISTRY));
    Some(namespace)
}

pub fn pull_secret(name: &str, registry: &str) -> Value {
    let config = json!({"auths": {registry: {"username": "shop", "password": "never-logged"}}});
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "type": "kubernetes.io/dockerconfigjson",
        "data": {".dockerconfigjson": BASE64_STANDARD.encode(config.to_string())},
    })
}

/// A workload with no selector, labels, port name, pull secret or restart policy.
pub fn bare(kind: &str, name: &str) -> Value {
    let pod = json!({"containers": [{
        "name": "app",
        "image": format!("{REGISTRY}/shop/app:1"),
        "ports": [{"containerPort": 8080}],
    }]});
    let controller = json!({"template": {"spec": pod}});
    let (api_version, spec) = match kind {
        "Pod" => ("v1", pod),
        "ReplicationController" => ("v1", controller),
        "Job" => ("batch/v1", controller),
        "CronJob" => (
            "batch/v1",
            json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": controller}}),
        ),
        _ => ("apps/v1", controller),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// One bare workload of each kind, named after the kind.
pub fn all_bare() -> Vec<Value> {
    KINDS.map(|kind| bare(kind, &kind.to_lowercase())).into()
}

/// A workload with only what Kubernetes requires: a selector and its label.
pub fn with_selector(kind: &str, name: &str) -> Value {
    let mut workload = bare(kind, name);
    workload["spec"]["selector"] = json!({"matchLabels": {"app": name}});
    workload["spec"]["template"]["metadata"] = json!({"labels": {"app": name}});
    workload
}

pub fn template(workload: &Value) -> &Value {
    match workload["kind"].as_str() {
        Some("Pod") => workload,
        Some("CronJob") => &workload["spec"]["jobTemplate"]["spec"]["template"],
        _ => &workload["spec"]["template"],
    }
}

pub fn first_port(workload: &Value) -> &Value {
    &template(workload)["spec"]["containers"][0]["ports"][0]
}

pub fn pull_secrets(workload: &Value) -> Vec<&str> {
    let listed = template(workload)["spec"]["imagePullSecrets"].as_array();
    let names = listed.into_iter().flatten().map(|entry| &entry["name"]);
    names.filter_map(Value::as_str).collect()
}

/// Sends manifests with a kubectl command such as `apply --server-side`.
#[track_caller]
pub fn send(namespace: &Namespace, command: &str, manifests: &[Value]) -> Output {
    let stream: String = manifests.iter().map(Value::to_string).collect();
    let kubectl = namespace.kubectl().args(command.split(' '));
    kubectl.args(["--filename", "-"]).stdin(stream).run()
}

/// Waits until a workload has a Pod, and returns that.
#[track_caller]
pub fn pod_of(namespace: &Namespace, workload: &Value) -> Value {
    let prefix = format!(
        "{}-",
        workload["metadata"]["name"].as_str().expect("a name")
    );
    eventually_ok(&format!("a Pod {prefix}*"), || {
        let mut pods = namespace.list("v1", "Pod").into_iter();
        pods.find(|pod| {
            pod["metadata"]["name"]
                .as_str()
                .expect("a name")
                .starts_with(&prefix)
        })
        .ok_or_else(|| json!(namespace.list("v1", "Event")))
    })
}

/// A Deployment's ReplicaSets, once its controller has acted on its latest change.
#[track_caller]
pub fn replica_sets(namespace: &Namespace, deployment: &Value) -> Vec<Value> {
    let uid = eventually_ok("the Deployment's controller", || {
        let stored = namespace.get(deployment);
        let is_seen = stored["status"]["observedGeneration"] == stored["metadata"]["generation"];
        is_seen
            .then(|| stored["metadata"]["uid"].clone())
            .ok_or(stored)
    });
    let mut sets = namespace.list("apps/v1", "ReplicaSet");
    sets.retain(|set| set["metadata"]["ownerReferences"][0]["uid"] == uid);
    sets
}
