//! New workloads get their defaults.

use serde_json::{Value, json};
use usher_testkit::review;

use super::fixtures::*;

#[test]
fn all_eight_kinds_are_created_from_bare_manifests() {
    let Some(namespace) = namespace("bare") else {
        return;
    };
    let manifests = all_bare();
    for manifest in &manifests[1..] {
        let refusal = namespace.dry_run(manifest);
        assert_eq!(refusal.status, 422, "accepted without Usher: {manifest}");
    }
    let _usher = install(&namespace);

    send(&namespace, "apply", &manifests).success();

    for manifest in &manifests {
        assert_defaulted(&namespace.get(manifest), namespace.name());
        // There are no nodes for a DaemonSet, and the CronJob is not due.
        if !["Pod", "DaemonSet", "CronJob"].contains(&manifest["kind"].as_str().unwrap()) {
            let pod = pod_of(&namespace, manifest);
            assert_eq!(pull_secrets(&pod), ["registry"], "{pod}");
        }
    }
    // Mutating a Deployment's ReplicaSet would make its controller try again and again.
    assert_eq!(replica_sets(&namespace, &manifests[1]).len(), 1);
}

fn assert_defaulted(stored: &Value, namespace: &str) {
    let (kind, name) = (
        stored["kind"].as_str().expect("a kind"),
        &stored["metadata"]["name"],
    );
    assert_eq!(first_port(stored)["name"], "tcp8080", "{kind}");
    assert_eq!(pull_secrets(stored), ["registry"], "{kind}");
    if kind == "Pod" {
        return;
    }
    let (labels, template) = (&stored["metadata"]["labels"], template(stored));
    assert_eq!(&labels["run"], name, "{kind}");
    if kind.ends_with("Job") {
        assert_eq!(template["spec"]["restartPolicy"], "OnFailure", "{kind}");
        return;
    }
    let camel_case = kind[..1].to_lowercase() + &kind[1..];
    let id = format!(
        "{camel_case}-{namespace}-{}",
        name.as_str().expect("a name")
    );
    let selector = match kind {
        "ReplicationController" => json!({SELECTOR_KEY: id}),
        _ => json!({"matchLabels": {SELECTOR_KEY: id}}),
    };
    assert_eq!(stored["spec"]["selector"], selector, "{kind}");
    assert_eq!(labels[SELECTOR_KEY], id, "{kind}");
    assert_eq!(template["metadata"]["labels"][SELECTOR_KEY], id, "{kind}");
}

#[test]
fn null_absent_and_empty_selectors_are_alike() {
    let Some(namespace) = namespace("empty") else {
        return;
    };
    let _usher = install(&namespace);
    for selector in [json!(null), json!({}), json!({"matchLabels": {}})] {
        let mut manifest = bare("Deployment", "web");
        manifest["spec"]["selector"] = selector;
        assert_defaulted(&namespace.dry_run(&manifest).success(), namespace.name());
    }
}

#[test]
fn a_job_with_a_pod_failure_policy_never_restarts() {
    let Some(namespace) = namespace("failure") else {
        return;
    };
    let _usher = install(&namespace);
    let mut job = bare("Job", "migrate");
    job["spec"]["podFailurePolicy"] = json!({"rules": [
        {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}},
    ]});
    assert_eq!(
        template(&namespace.create(&job))["spec"]["restartPolicy"],
        "Never"
    );
}

#[test]
fn generated_and_long_names_get_distinct_valid_selectors() {
    let Some(namespace) = namespace("names") else {
        return;
    };
    let _usher = install(&namespace);
    let selector = |metadata: Value| {
        let mut manifest = bare("Deployment", "");
        manifest["metadata"] = metadata;
        let mut created = namespace.dry_run(&manifest).success();
        created["spec"]["selector"]["matchLabels"][SELECTOR_KEY].take()
    };
    let generated = json!({"generateName": "web-"});
    assert_ne!(selector(generated.clone()), selector(generated.clone()));
    let long = |end: &str| json!({"name": "w".repeat(100) + end});
    assert_ne!(selector(long("a")), selector(long("b")));

    let mut job = bare("Job", "");
    job["metadata"] = generated;
    assert_eq!(
        template(&namespace.create(&job))["spec"]["restartPolicy"],
        "OnFailure"
    );
}

#[test]
fn a_replication_controller_keeps_the_selector_that_kubernetes_gives_it() {
    let Some(namespace) = namespace("controller") else {
        return;
    };
    let _usher = install(&namespace);
    let mut manifest = bare("ReplicationController", "web");
    manifest["spec"]["template"]["metadata"] = json!({"labels": {"app": "web"}});
    let created = namespace.dry_run(&manifest).success();
    assert_eq!(created["spec"]["selector"], json!({"app": "web"}));
    assert_eq!(created["metadata"]["labels"], json!({"app": "web"}));
}

#[test]
fn generated_port_names_are_unique_and_written_ones_are_kept() {
    let Some(namespace) = namespace("ports") else {
        return;
    };
    let _usher = install(&namespace);
    let mut pod = bare("Pod", "dns");
    pod["spec"]["containers"] = json!([
        {"name": "a", "image": "a", "ports": [
            {"containerPort": 53},
            {"containerPort": 53, "protocol": "UDP"},
            {"containerPort": 80, "name": "web"},
        ]},
        {"name": "b", "image": "b", "ports": [
            {"containerPort": 53},
            {"containerPort": 81, "name": "web"},
        ]},
    ]);
    let created = namespace.create(&pod);
    let name = |container: usize, port: usize| {
        created["spec"]["containers"][container]["ports"][port]["name"]
            .as_str()
            .unwrap()
    };
    assert_eq!([name(0, 0), name(0, 1)], ["tcp53", "udp53"]);
    assert_eq!([name(0, 2), name(1, 1)], ["web", "web"]);
    assert!(
        name(1, 0).starts_with("tcp53") && name(1, 0) != "tcp53",
        "{created}"
    );
}

#[test]
fn a_second_invocation_adds_nothing() {
    let Some(namespace) = namespace("twice") else {
        return;
    };
    let usher = install(&namespace);
    let manifest = bare("Deployment", "web");
    let once = namespace.dry_run(&manifest).success();
    let _again = namespace.webhook(&usher.server).register();
    assert_eq!(namespace.dry_run(&manifest).success()["spec"], once["spec"]);
}

#[test]
fn a_user_cannot_pass_for_a_node_or_a_controller() {
    let Some(namespace) = namespace("forged") else {
        return;
    };
    let usher = install(&namespace);

    let mut mirror = bare("Pod", "mirror");
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "forged"});
    mirror["spec"]["nodeName"] = json!("node-1");
    mirror["spec"]["containers"][0]["image"] = json!("nginx");
    assert_eq!(
        first_port(&namespace.dry_run(&mirror).success())["name"],
        "tcp8080"
    );
    let node = namespace
        .plane()
        .api_as("system:node:node-1", &["system:nodes", "system:masters"]);
    let from_node = node.post(&namespace.collection(&mirror), &mirror).success();
    assert_eq!(first_port(&from_node).get("name"), None);

    let mut owned = with_selector("ReplicaSet", "owned");
    owned["metadata"]["ownerReferences"] = json!([
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x", "uid": "1", "controller": true},
    ]);
    let mut accepted = namespace.dry_run(&owned).success();
    assert_eq!(first_port(&accepted).get("name"), None);
    // The API server would refuse this fault itself, so it goes straight to Usher.
    accepted["spec"]["template"]["spec"]["restartPolicy"] = json!("Never");
    usher
        .server
        .validate(&review::create(&accepted))
        .expect_denied("restart-policy");
}

#[test]
fn the_skip_annotation_leaves_a_workload_as_written() {
    let Some(namespace) = namespace("skip") else {
        return;
    };
    let mut manifest = with_selector("Deployment", "web");
    manifest["metadata"]["annotations"] = json!({"usher.dev/defaults": "skip"});
    let without_usher = namespace.dry_run(&manifest).success();
    let _usher = install(&namespace);
    let created = namespace.dry_run(&manifest).success();
    assert_eq!(created["spec"], without_usher["spec"]);
    assert_eq!(created["metadata"].get("labels"), None);
}
