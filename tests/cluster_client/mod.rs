//! The Kubernetes client beside kubectl's behaviour, through a proxy that injects faults.

mod connecting;
mod listing;
mod serving;

use serde_json::{Value, json};
use usher_testkit::{Certificate, Command, ControlPlane, FaultProxy, Namespace, Output, Scratch};

use crate::support::usher;

const POD_SECURITY: &str =
    "{apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: baseline},
    spec: {module: 'builtin:pod-security', limits: {timeout: 5s}, settings: {level: baseline}}}";

/// A Deployment that `baseline` denies, and that makes no Pods.
fn host_pid(name: &str) -> Value {
    let labels = json!({"app": name});
    let pod = json!({"hostPID": true, "containers": [{"name": "main", "image": "app:1"}]});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
        "spec": {
            "replicas": 0, "paused": true, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    })
}

/// A namespace with the Deployment `web`, behind a proxy.
struct Fixture<'a> {
    namespace: Namespace<'a>,
    proxy: FaultProxy,
    files: Scratch,
}

impl<'a> Fixture<'a> {
    fn new(plane: &'a ControlPlane) -> Self {
        let namespace = plane.namespace("client");
        namespace.create(&host_pid("web"));
        let proxy = FaultProxy::start(plane, &Certificate::generate());
        Self {
            namespace,
            proxy,
            files: Scratch::new(),
        }
    }

    /// `usher workloads` or `usher audit` in the namespace, with this kubeconfig.
    fn command(&self, name: &str, kubeconfig: &Value) -> Command {
        let command = usher()
            .command()
            .args([name, "-o", "json", "-n", self.namespace.name()]);
        let config = self.files.write("config.yaml", POD_SECURITY);
        let kubeconfig = self.files.write("kubeconfig", kubeconfig.to_string());
        command
            .arg("--config")
            .arg(config)
            .env("KUBECONFIG", kubeconfig)
    }

    fn run(&self, name: &str) -> Output {
        self.command(name, &self.proxy.kubeconfig()).run()
    }
}

/// The names that a successful `usher workloads` shows.
#[track_caller]
fn names(output: Output) -> Vec<String> {
    let list = output.success().json();
    let rows = list["workloads"].as_array().expect("workloads").iter();
    rows.map(|row| row["name"].as_str().expect("a name").to_owned())
        .collect()
}

/// Maps within maps, in the form that `managedFields` has.
fn nested(levels: usize) -> Value {
    (0..levels).fold(json!({}), |inner, _| json!({"f:a": inner}))
}

/// Stores an object with an entry in its `managedFields` that is too deep for serde_json.
fn deepen_managed_fields(namespace: &Namespace, object: &Value) {
    let entry = json!({
        "manager": "deep", "operation": "Update", "apiVersion": object["apiVersion"],
        "fieldsType": "FieldsV1", "fieldsV1": nested(130),
    });
    let stored = namespace.patch(object, &json!({"metadata": {"managedFields": [entry]}}));
    assert!(stored.body.matches("f:a").count() >= 130, "{}", stored.body);
}
