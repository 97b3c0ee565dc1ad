//! Defaults that depend on what else is in the cluster.

use serde_json::json;
use usher_testkit::eventually;

use super::fixtures::*;

#[test]
fn a_secret_created_after_start_up_is_used() {
    let Some(namespace) = namespace("late") else {
        return;
    };
    let usher = install(&namespace);
    let mut manifest = bare("Deployment", "web");
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = json!("late.example/app:1");
    let attached = || pull_secrets(&namespace.dry_run(&manifest).success()).join(",");
    assert_eq!(attached(), "");

    let secret = namespace.create(&pull_secret("late", "late.example"));
    eventually("the new Secret to be attached", || attached() == "late");

    namespace
        .plane()
        .api()
        .delete(&namespace.path(&secret))
        .success();
    eventually("the deleted Secret to be forgotten", || {
        attached().is_empty()
    });
    let log = usher.server.log();
    let encoded = secret["data"][".dockerconfigjson"].as_str().unwrap();
    assert!(
        !log.contains("never-logged") && !log.contains(encoded),
        "{log}"
    );
}

#[test]
fn the_service_accounts_own_pull_secrets_are_kept() {
    let Some(namespace) = namespace("account") else {
        return;
    };
    let account = json!({
        "apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "builder"},
        "imagePullSecrets": [{"name": "own"}],
    });
    namespace.create(&account);
    let _usher = install(&namespace);
    let (mut pod, mut deployment) = (bare("Pod", "pod"), bare("Deployment", "web"));
    pod["spec"]["serviceAccountName"] = json!("builder");
    deployment["spec"]["template"]["spec"]["serviceAccountName"] = json!("builder");

    let (pod, deployment) = (namespace.create(&pod), namespace.create(&deployment));

    for workload in [&pod, &deployment, &pod_of(&namespace, &deployment)] {
        let mut names = pull_secrets(workload);
        names.sort_unstable();
        assert_eq!(names, ["own", "registry"], "{workload}");
    }
}

#[test]
fn an_empty_pull_secret_entry_is_admitted() {
    let Some(namespace) = namespace("blank") else {
        return;
    };
    let _usher = install(&namespace);
    let mut manifest = bare("Deployment", "web");
    manifest["spec"]["template"]["spec"]["imagePullSecrets"] = json!([{}]);
    let created = namespace.dry_run(&manifest).success();
    assert_eq!(template(&created)["spec"]["imagePullSecrets"][0], json!({}));
    assert_eq!(first_port(&created)["name"], "tcp8080");
}

#[test]
fn a_workload_is_pinned_to_a_real_node_and_refused_a_missing_one() {
    let Some(namespace) = namespace("pin") else {
        return;
    };
    // The taint keeps other tests' DaemonSets off it.
    let node = namespace.plane().create(&json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": namespace.name()},
        "spec": {"taints": [{"key": "usher.test/reserved", "effect": "NoSchedule"}]},
    }));
    let _usher = install(&namespace);
    let pinned = |id| {
        let mut manifest = bare("Deployment", "web");
        manifest["spec"]["template"]["metadata"] = json!({"annotations": {"usher.dev/node": id}});
        [manifest]
    };

    let refusal = send(&namespace, "apply", &pinned(json!("no-such-node"))).failure("node-pin");
    assert!(refusal.stderr.contains("no-such-node"), "{refusal}");

    let manifest = pinned(node["metadata"]["uid"].clone());
    send(&namespace, "apply", &manifest).success();
    let affinity = &pod_of(&namespace, &manifest[0])["spec"]["affinity"]["nodeAffinity"];
    let field = json!({"key": "metadata.name", "operator": "In", "values": [namespace.name()]});
    assert_eq!(
        affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"],
        json!([{"matchFields": [field]}]),
    );
}
