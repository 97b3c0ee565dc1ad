//! Everyday changes, above all to workloads that are older than Usher.

use serde_json::{Value, json};
use usher_testkit::{Namespace, eventually};

use super::fixtures::*;

#[track_caller]
fn kubectl(namespace: &Namespace, command: &str) {
    namespace.kubectl().args(command.split(' ')).run().success();
}

#[test]
fn an_older_deployment_does_not_roll_and_can_be_rolled_back() {
    let Some(namespace) = namespace("older") else {
        return;
    };
    let manifest = with_selector("Deployment", "web");
    let original = namespace.create(&manifest);
    let first_pod = pod_of(&namespace, &manifest);
    let first_set = replica_sets(&namespace, &manifest).remove(0);
    let _usher = install(&namespace);

    kubectl(&namespace, "label deployment/web team=shop");
    kubectl(&namespace, "annotate deployment/web note=seen");
    assert_eq!(template(&namespace.get(&manifest)), template(&original));
    assert_eq!(replica_sets(&namespace, &manifest).len(), 1);

    kubectl(
        &namespace,
        &format!("set image deployment/web app={REGISTRY}/shop/app:2"),
    );
    assert_eq!(first_port(&namespace.get(&manifest)).get("name"), None);
    assert_eq!(replica_sets(&namespace, &manifest).len(), 2);

    kubectl(&namespace, "rollout undo deployment/web");
    assert_eq!(template(&namespace.get(&manifest)), template(&original));
    assert_eq!(replica_sets(&namespace, &manifest).len(), 2);
    eventually("the first ReplicaSet to be the current one", || {
        let annotations = &namespace.get(&first_set)["metadata"]["annotations"];
        annotations["deployment.kubernetes.io/revision"] == "3"
    });
    assert_eq!(
        namespace.get(&first_pod)["metadata"]["uid"],
        first_pod["metadata"]["uid"]
    );
}

#[test]
fn new_pods_of_an_older_deployment_get_their_pull_secret() {
    let Some(namespace) = namespace("older-pods") else {
        return;
    };
    let manifest = with_selector("Deployment", "web");
    let original = namespace.create(&manifest);
    let old_pod = pod_of(&namespace, &manifest);
    assert_eq!(pull_secrets(&old_pod), [""; 0]);
    let _usher = install(&namespace);

    namespace
        .patch(&manifest, &json!({"spec": {"replicas": 2}}))
        .success();

    eventually("a second Pod", || namespace.list("v1", "Pod").len() == 2);
    for pod in namespace.list("v1", "Pod") {
        let is_old = pod["metadata"]["uid"] == old_pod["metadata"]["uid"];
        let expected: &[&str] = if is_old { &[] } else { &["registry"] };
        assert_eq!(pull_secrets(&pod), expected, "{pod}");
    }
    assert_eq!(template(&namespace.get(&manifest)), template(&original));
    assert_eq!(replica_sets(&namespace, &manifest).len(), 1);
}

#[test]
fn finalizers_can_be_removed_from_older_pods_and_jobs() {
    let Some(namespace) = namespace("finalizer") else {
        return;
    };
    let mut manifests = [bare("Pod", "pod"), bare("Job", "job")];
    manifests[1]["spec"]["template"]["spec"]["restartPolicy"] = json!("Never");
    for manifest in &mut manifests {
        manifest["metadata"]["finalizers"] = json!(["example.com/hold"]);
        namespace.create(manifest);
    }
    let _usher = install(&namespace);

    let api = namespace.plane().api();
    for manifest in &manifests {
        let path = namespace.path(manifest);
        api.delete(&format!("{path}?propagationPolicy=Background"))
            .success();
        namespace
            .patch(manifest, &json!({"metadata": {"finalizers": null}}))
            .success();
        eventually("the object to go", || api.get(&path).status == 404);
    }
}

#[test]
fn a_debug_container_can_join_a_pod() {
    let Some(namespace) = namespace("debug") else {
        return;
    };
    let _usher = install(&namespace);
    let pod = namespace.create(&bare("Pod", "web"));
    let patch = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "busybox"}]}});
    let path = format!("{}/ephemeralcontainers", namespace.path(&pod));
    let debugged = namespace.plane().api().patch(&path, &patch).success();
    assert_eq!(debugged["spec"]["ephemeralContainers"][0]["name"], "debug");

    let labels = json!({"metadata": {"labels": {"debugged": "yes"}}});
    assert_eq!(
        namespace.patch(&pod, &labels).success()["spec"],
        debugged["spec"]
    );
}

#[test]
fn scaling_status_and_deletion_pass_a_webhook_that_is_sent_everything() {
    let Some(namespace) = namespace("everything") else {
        return;
    };
    let usher = install(&namespace);
    let everything = json!([{
        "apiGroups": ["apps"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"],
    }]);
    let _wide = namespace
        .webhook(&usher.server)
        .rules(everything)
        .register();
    let created: Value = namespace.create(&bare("Deployment", "web"));

    kubectl(&namespace, "scale deployment/web --replicas=0");
    assert_eq!(replica_sets(&namespace, &created).len(), 1);
    assert_eq!(template(&namespace.get(&created)), template(&created));
    kubectl(&namespace, "delete deployment/web");
}
