//! Commands that list, when the API server fails or holds awkward objects.

use serde_json::json;
use usher_testkit::{ControlPlane, Fault, eventually};

use super::{Fixture, deepen_managed_fields, host_pid, names, nested};

#[test]
fn a_passing_failure_is_retried() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    for (part, fault) in [
        ("/apis/apps/v1", Fault::Status(503)),
        ("/apis/apps/v1", Fault::Status(429)),
        ("/deployments", Fault::Throttled(1)),
        ("/deployments", Fault::Disconnect),
        ("/api", Fault::Status(500)),
    ] {
        cluster.proxy.fail(part, 2, fault);
        assert_eq!(names(cluster.run("workloads")), ["web"], "{fault:?}");
        assert!(cluster.proxy.count(part) > 2);
    }
    cluster.proxy.fail("/apis/apps/v1", 2, Fault::Status(503));
    cluster.run("audit").expect_code(1);
}

#[test]
fn a_lasting_failure_of_discovery_is_an_error_and_no_all_clear() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    for (command, code) in [("audit", 503), ("workloads", 429), ("audit", 404)] {
        (cluster.proxy).inject(move |uri| (uri == "/apis/apps/v1").then_some(Fault::Status(code)));
        let cause = format!("discovery of apps/v1 failed: the API server answered {code}");
        cluster.run(command).expect_code(2).failure(&cause);
    }
}

#[test]
fn a_request_that_is_told_to_wait_an_hour_is_not_sent_again() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    cluster
        .proxy
        .fail("/deployments", 1, Fault::Throttled(3600));
    cluster.run("workloads").failure("429 Too Many Requests");
    assert_eq!(cluster.proxy.count("/deployments"), 1);
}

#[test]
fn an_expired_continue_token_lists_again_and_shows_each_object_once() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    let mut expected: Vec<_> = (0..105).map(|n| format!("d{n:03}")).collect();
    for name in &expected {
        cluster.namespace.create(&host_pid(name));
    }
    expected.push("web".to_owned());
    cluster
        .proxy
        .fail("continue=", usize::MAX, Fault::Status(410));
    assert_eq!(names(cluster.run("workloads")), expected);
    assert_eq!(cluster.proxy.count("continue="), 1);
}

#[test]
fn a_deep_object_is_named_and_does_not_stop_its_kind() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let cluster = Fixture::new(&plane);
    deepen_managed_fields(&cluster.namespace, &host_pid("web"));
    let output = cluster.run("workloads");
    assert_eq!(output.json()["partial"], false);
    assert_eq!(names(output), ["web"]);

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    plane.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.deep.example"},
        "spec": {
            "group": "deep.example", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    for (name, levels) in [("deep", 130), ("plain", 1)] {
        let widget = json!({
            "apiVersion": "deep.example/v1", "kind": "Widget", "metadata": {"name": name}, "spec": nested(levels),
        });
        eventually("a Widget", || {
            cluster.namespace.try_create(&widget).is_success()
        });
    }
    let policy = json!({
        "apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "never"},
        "spec": {
            "module": "builtin:cel", "limits": {"timeout": "5s"},
            "settings": {"kinds": ["deep.example/Widget"], "validations": [{"expression": "object.metadata.name != 'plain'"}]},
        },
    });
    let command = cluster.command("audit", &cluster.proxy.kubeconfig());
    cluster.files.write("config.yaml", policy.to_string());
    let output = command.run().expect_code(1);
    assert!(output.stdout.contains(":plain"), "{output}");
    let gap = json!({
        "kind": "Widget", "namespace": cluster.namespace.name(), "name": "deep", "reason": "nested too deeply",
    });
    assert_eq!(output.json()["gaps"], json!([gap]));
}
