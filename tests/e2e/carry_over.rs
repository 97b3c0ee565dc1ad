//! Turning on a rule does not stop controllers from replacing Pods.

use serde_json::{Value, json};
use usher_testkit::{Namespace, eventually};

use super::fixtures::*;
use crate::support::usher;

const CONFIG: &str = "
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: security}
spec:
  module: builtin:pod-security
  limits: {timeout: 5s}
  exceptions:
  - {match: {names: [excepted]}, rules: [privileged], reason: needs the device}
";

fn privileged(kind: &str, name: &str) -> Value {
    let mut workload = with_selector(kind, name);
    workload["spec"]["template"]["spec"]["containers"][0]["securityContext"] =
        json!({"privileged": true});
    workload
}

fn replace_pod(namespace: &Namespace, workload: &Value) {
    let before = pod_of(namespace, workload);
    let path = namespace.path(&before);
    namespace.plane().api().delete(&path).success();
    eventually("another Pod", || {
        pod_of(namespace, workload)["metadata"]["uid"] != before["metadata"]["uid"]
    });
}

#[test]
fn pods_of_old_and_excepted_workloads_are_replaced_and_forgeries_are_not() {
    let Some(namespace) = namespace("carry-over") else {
        return;
    };
    let old = [
        privileged("Deployment", "old"),
        privileged("StatefulSet", "stateful"),
    ];
    for workload in &old {
        namespace.create(workload);
        pod_of(&namespace, workload);
    }
    let server = usher()
        .serve()
        .config(CONFIG)
        .kubeconfig(namespace.plane().kubeconfig())
        .start();
    let _webhook = namespace.webhook(&server).register();
    let is_refused = |object: &Value| {
        namespace
            .try_create(object)
            .body
            .contains("security/privileged")
    };

    assert!(is_refused(&privileged("Deployment", "new")));
    let excepted = privileged("Deployment", "excepted");
    namespace.create(&excepted);
    for workload in old.iter().chain([&excepted]) {
        replace_pod(&namespace, workload);
    }

    let real = pod_of(&namespace, &excepted);
    let metadata =
        json!({"name": "forged", "ownerReferences": real["metadata"]["ownerReferences"]});
    assert!(is_refused(
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": real["spec"]})
    ));
}
