//! Clusters with no installation, with several, and two clusters at once.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;
use usher_testkit::{Certificate, ControlPlane, Fault, FaultProxy, Scratch};

use super::*;

#[test]
fn an_installation_is_found_wherever_it_is_and_several_need_a_choice() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    plane.create(&deployment("default", 3));
    let none = run(&plane, "audit --cluster-policies").expect_code(2);
    let none = none.failure("found no installation of Usher's chart");
    assert_eq!(none.stdout, "");
    assert_eq!(run(&plane, "audit").success().stderr, "");

    // A server that was started by hand has Policy objects, and no ConfigMap.
    let crds = plane
        .kubectl()
        .args(["create", "-f"])
        .arg(chart().join("crds"));
    crds.run().success();
    eventually("the CRD", || plane.api().is_ok(POLICIES));
    apply(&plane, &max_replicas("small", 2));
    let output = run(&plane, "audit --cluster-policies").expect_code(1);
    expect_stderr(&output, "so there is no configured set");
    assert!(
        output.stdout.contains("1 policy ran, from Policy objects"),
        "{output}"
    );

    if install(&plane, "one", "usher", "annotate=true").is_none() {
        return;
    }
    let labels = json!({"app.kubernetes.io/name": "usher"});
    plane.create(&json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "usher", "namespace": "default", "labels": labels},
        "data": {"policies.yaml": max_replicas("a-tenants", 1).to_string()},
    }));
    let audit = run(&plane, "audit --cluster-policies -ojson")
        .expect_code(1)
        .json();
    assert_eq!(listed(&audit, "selector")["source"], "ConfigMap one/usher");
    assert_eq!(*listed(&audit, "a-tenants"), Value::Null);

    install(&plane, "two", "second", "watchPolicies=false");
    let several = run(&plane, "audit --cluster-policies").expect_code(2);
    several.failure("one/usher, two/second-usher; choose one with --installation");
    let chosen = run(
        &plane,
        "audit --cluster-policies --installation two/second-usher",
    )
    .success();
    expect_stderr(&chosen, "other installations were left out: one/usher");
    let misspelt = run(
        &plane,
        "check --live --cluster-policies --installation two/second",
    );
    misspelt
        .expect_code(2)
        .failure("cannot read the ConfigMap two/second: it does not exist");

    a_slow_answer_delays_no_command_without_the_flag(&plane);
}

fn a_slow_answer_delays_no_command_without_the_flag(plane: &ControlPlane) {
    let (proxy, files) = (
        FaultProxy::start(plane, &Certificate::generate()),
        Scratch::new(),
    );
    let kubeconfig = files.write("kubeconfig", proxy.kubeconfig().to_string());
    let is_about_policies = |uri: &str| uri.contains("policies") || uri.contains("labelSelector");
    proxy.inject(move |uri| is_about_policies(uri).then_some(Fault::Throttled(50)));
    let started = Instant::now();
    assert_eq!(command(&kubeconfig, "workloads").run().success().stderr, "");
    assert!(
        started.elapsed() < Duration::from_secs(50),
        "it waited as it was told to"
    );
    assert!(proxy.count("usher.dev/v1alpha1/policies") <= 1);
}

#[test]
fn drift_defaults_each_cluster_by_its_own_policies() {
    let (Some(east), Some(west)) = (
        ControlPlane::private().start(),
        ControlPlane::private().start(),
    ) else {
        return;
    };
    if install(&east, "usher-system", "usher", "annotate=true").is_none() {
        return;
    }
    let files = Scratch::new();
    let mut kubeconfig =
        json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []});
    let manifest = deployment("default", 1);
    for (name, plane) in [("east", &east), ("west", &west)] {
        let own = fs::read_to_string(plane.kubeconfig()).expect("a kubeconfig");
        let own: Value =
            serde_json::from_str(&own.replace("\"test\"", &format!("{name:?}"))).expect("JSON");
        for list in ["clusters", "users", "contexts"] {
            kubeconfig[list]
                .as_array_mut()
                .expect("a list")
                .push(own[list][0].clone());
        }
        // Both hold what the webhook would have made, but only east has Usher.
        let mut stored = manifest.clone();
        stored["spec"]["template"]["spec"]["containers"][0]["ports"][0]["name"] = "tcp8080".into();
        plane.create(&stored);
    }
    let kubeconfig = files.write("kubeconfig", kubeconfig.to_string());
    let line = "drift - --context east --context west --cluster-policies -ojson";
    let output = command(&kubeconfig, line)
        .stdin(manifest.to_string())
        .run()
        .expect_code(1);
    expect_stderr(&output, "warning: west: found no installation");
    let result = output.json();
    let (east, west) = (&result["clusters"][0], &result["clusters"][1]);
    assert_eq!(
        [&east["results"][0]["status"], &west["results"][0]["status"]],
        ["equivalent", "differing"]
    );
    assert_eq!(listed(east, "port-names")["ran"], true);
    assert_eq!(
        (&west["policies"], &result["policies"]),
        (&json!([]), &east["policies"])
    );
}
