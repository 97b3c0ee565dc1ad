//! The chart's `import`: Kyverno's and Gatekeeper's objects in a real cluster.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Namespace, Port, Release, Response, eventually, eventually_ok};

use super::gatekeeper::{constraint, rego};
use super::{items, text};
use crate::support::usher;

/// Creates an object, and before it the CRD that its tool would have.
fn create(plane: &ControlPlane, plural: &str, object: &Value) {
    let (group, version) = text(&object["apiVersion"])
        .split_once('/')
        .expect("a group");
    let scope = if object["metadata"]["namespace"].is_null() {
        "Cluster"
    } else {
        "Namespaced"
    };
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": object["kind"], "plural": plural}, "versions": [{"name": version, "served": true, "storage": true, "schema": schema}]},
    });
    for it in [&definition, object] {
        eventually("its kind", || {
            plane
                .kubectl()
                .args(["apply", "-f", "-"])
                .stdin(it.to_string())
                .run()
                .code
                == 0
        });
    }
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

#[track_caller]
fn await_answer(shop: &Namespace, name: &str, refusal: Option<&str>) {
    eventually_ok("another answer", || {
        let Response { status, body, .. } = shop.dry_run(&config_map(name));
        refusal
            .map_or(status == 201, |it| body.contains(it))
            .then_some(())
            .ok_or(body)
    });
}

#[test]
fn usher_runs_beside_the_old_engines_and_then_in_their_place() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let (port, shop) = (Port::reserve(), plane.namespace("shop"));
    let mut values = vec![
        "import.kyverno=true",
        "import.gatekeeper=true",
        "import.exceptionNamespaces={default}",
    ];
    let Some(release) = Release::install(&plane, port.address(), &values) else {
        return;
    };
    let replica = release.start(&plane, &usher(), port.address());

    // Both are named `rule`, and their CRDs come after the server has started.
    let kyverno = json!({
        "apiVersion": "policies.kyverno.io/v1beta1", "kind": "ValidatingPolicy", "metadata": {"name": "rule"},
        "spec": {
            "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}]},
            "validations": [{"expression": "object.metadata.name != 'bad'", "message": "a bad name"}],
        },
    });
    create(&plane, "validatingpolicies", &kyverno);
    await_answer(&shop, "bad", Some("a bad name"));
    let body = "name := input.review.name; data.inventory.namespace[other].v1.ConfigMap[name]; other != input.review.namespace; msg := `it is taken`";
    create(&plane, "constrainttemplates", &rego(body));
    let matching =
        json!({"kinds": [{"apiGroups": [""], "kinds": ["ConfigMap"]}], "namespaces": ["shop*"]});
    create(
        &plane,
        "rule",
        &constraint("Rule", json!({"match": matching})),
    );
    plane.namespace("other").create(&config_map("taken"));
    await_answer(&shop, "taken", Some("it is taken"));
    await_answer(&shop, "bad", Some("a bad name"));

    let check = || {
        let command = usher().command().env("KUBECONFIG", plane.kubeconfig());
        let command = command.args([
            "check",
            "--live",
            "--cluster-policies",
            "-ojson",
            "-n",
            shop.name(),
        ]);
        let report = command.stdin(config_map("taken").to_string()).run().json();
        Vec::from_iter(
            items(&report["results"][0]["findings"])
                .iter()
                .map(|it| json!([it["policy"], it["action"]])),
        )
    };
    assert_eq!(check(), [json!(["rule", "deny"])]);

    let exception = |namespace: &str, name: &str| {
        json!({
            "apiVersion": "policies.kyverno.io/v1beta1", "kind": "PolicyException", "metadata": {"name": "e", "namespace": namespace},
            "spec": {"policyRefs": [{"kind": "ValidatingPolicy", "name": name}]},
        })
    };
    // Once the later policy is in force, the exception has been seen too.
    create(&plane, "policyexceptions", &exception(shop.name(), "rule"));
    let later = kyverno
        .to_string()
        .replace("bad", "worse")
        .replace("\"rule\"", "\"later\"");
    create(&plane, "validatingpolicies", &later.parse().unwrap());
    await_answer(&shop, "worse", Some("a worse name"));
    await_answer(&shop, "bad", Some("a bad name"));
    create(&plane, "policyexceptions", &exception("default", "rule"));
    await_answer(&shop, "bad", None);

    drop(replica);
    values.push("import.audit=true");
    release.upgrade(&plane, &values);
    let replica = release.start(&plane, &usher(), port.address());
    await_answer(&shop, "taken", None);
    let metrics = replica.admin().get("/metrics").body;
    assert!(
        metrics
            .lines()
            .any(|it| it.contains("policy=\"rule\"") && it.contains("flagged")),
        "{metrics}"
    );
    assert_eq!(check(), [json!(["rule", "audit"])]);
}
