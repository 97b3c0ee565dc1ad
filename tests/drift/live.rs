//! Real API servers, with controllers.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_testkit::{
    Command, ControlPlane, Namespace, Output, Scratch, corpus, eventually, repository,
};

use super::drifted;
use crate::support::usher;

const NONE: [&str; 0] = [];

fn kinds() -> PathBuf {
    repository().join("tests/drift/kinds.yaml")
}

/// One kubeconfig with a context for each namespace, on that namespace's API server.
fn kubeconfig(files: &Scratch, contexts: &[(&str, &Namespace)]) -> PathBuf {
    let (mut clusters, mut users, mut named) = (Vec::new(), Vec::new(), Vec::new());
    for (name, namespace) in contexts {
        let own = fs::read(namespace.plane().kubeconfig()).expect("a kubeconfig");
        let own: Value = serde_json::from_slice(&own).expect("JSON");
        clusters.push(json!({"name": name, "cluster": own["clusters"][0]["cluster"]}));
        users.push(json!({"name": name, "user": own["users"][0]["user"]}));
        let context = json!({"cluster": name, "user": name, "namespace": namespace.name()});
        named.push(json!({"name": name, "context": context}));
    }
    let config = json!({"clusters": clusters, "users": users, "contexts": named});
    files.write("kubeconfig", config.to_string())
}

fn apply(namespace: &Namespace, manifest: &Path) {
    let apply = namespace.kubectl().args(["apply", "--validate=false"]);
    apply.arg("-f").arg(manifest).run().success();
}

fn drift(manifest: &Path, kubeconfig: &Path) -> Command {
    let command = usher().command().arg("drift").arg(manifest);
    command.arg("--kubeconfig").arg(kubeconfig)
}

fn assert_no_drift(output: Output) {
    let report = output.json();
    for cluster in report["clusters"].as_array().expect("clusters") {
        assert_eq!(drifted(cluster), NONE, "in {}", cluster["name"]);
        assert_eq!(cluster["results"][0]["status"], "equivalent");
    }
    output.success();
}

fn edit(namespace: &Namespace) {
    let containers = json!([
        {"name": "proxy", "image": "proxy:1"},
        {"name": "web", "image": "r.example/web:2", "env": [{"name": "DEBUG", "value": "1"}]},
    ]);
    let web = json!({
        "metadata": {"labels": {"team": "red"}},
        "spec": {"replicas": 2, "template": {"spec": {"containers": containers}}},
    });
    for (object, patch) in [
        ("deployment/web", web),
        ("replicaset/set", json!({"spec": {"replicas": 0}})),
        ("configmap/settings", json!({"data": null})),
        (
            "secret/login",
            json!({"stringData": {"password": "swordfish"}}),
        ),
    ] {
        let command = namespace.kubectl().args(["patch", object, "-p"]);
        command.arg(patch.to_string()).run().success();
    }
    let delete = namespace.kubectl().args(["delete", "cronjob/yearly"]);
    delete.run().success();
}

const EDITS: [&str; 8] = [
    "Deployment/web metadata.labels.team added",
    "Deployment/web spec.replicas changed",
    "Deployment/web spec.template.spec.containers[name=web].env[name=DEBUG] added",
    "Deployment/web spec.template.spec.containers[name=web].image changed",
    "Deployment/web spec.template.spec.containers[name=proxy] added",
    "CronJob/yearly missing",
    "ConfigMap/settings data.mode removed",
    "Secret/login data.password changed",
];

#[test]
fn two_clusters_drift_only_once_they_are_edited() {
    let (Some(shared), Some(corpus)) = (ControlPlane::shared(), corpus()) else {
        return;
    };
    let Some(private) = ControlPlane::private().controllers().start() else {
        return;
    };
    let (east, west) = (shared.namespace("drift"), private.namespace("drift"));
    // Only east has the webhook, and a registry Secret that it finds by lookup.
    let secret = ["create", "secret", "docker-registry", "pull"];
    let login = [
        "--docker-server=r.example",
        "--docker-username=u",
        "--docker-password=p",
    ];
    east.kubectl().args(secret).args(login).run().success();
    let serve = usher().serve().arg("--annotate");
    let server = serve.kubeconfig(shared.kubeconfig()).start();
    let _webhook = east.webhook(&server).register();

    let files = Scratch::new();
    let config = kubeconfig(&files, &[("east", &east), ("west", &west)]);
    let both =
        |manifest: &Path| drift(manifest, &config).args(["--context=east", "--context=west"]);
    let boutique = corpus.join("manifests/online-boutique/kubernetes-manifests.yaml");
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}});
    for namespace in [&east, &west] {
        apply(namespace, &boutique);
        apply(namespace, &kinds());
        eventually("the Deployment's controller", || {
            namespace.get(&web)["status"]["observedGeneration"].is_number()
        });
    }
    let pod = &east.get(&web)["spec"]["template"]["spec"];
    assert_eq!(pod["imagePullSecrets"], json!([{"name": "pull"}]));
    assert_no_drift(both(&kinds()).arg(&boutique).arg("-ojson").run());

    edit(&west);
    let report = both(&kinds()).arg("-ojson").run().expect_code(1).json();
    assert_eq!(report["partial"], false);
    assert_eq!(drifted(&report["clusters"][0]), NONE);
    assert_eq!(drifted(&report["clusters"][1]), EDITS);
    let image = &report["clusters"][1]["results"][0]["differences"][3];
    assert_eq!(image["manifest"], "r.example/web:1");
    assert_eq!(image["cluster"], "r.example/web:2");

    let get = west.kubectl().args(["get", "-oyaml", "--ignore-not-found"]);
    let dump = get.arg("-f").arg(kinds()).run().success().stdout;
    let command = usher().command().arg("drift").arg(kinds()).stdin(dump);
    let dumped = command
        .args(["--state=-", "-ojson", "-n", west.name()])
        .run();
    assert_eq!(drifted(&dumped.json()["clusters"][0]), EDITS);

    private.stop_api_server();
    let output = both(&kinds()).arg("-ojson").run().expect_code(2);
    let report = output
        .failure("warning: west: cannot read the cluster")
        .json();
    assert_eq!(report["partial"], true);
    assert_eq!(report["clusters"][0]["partial"], false);
    assert_eq!(report["clusters"][0]["results"][0]["status"], "equivalent");
}

#[test]
fn a_forbidden_kind_makes_the_result_partial() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("drift");
    apply(&namespace, &kinds());
    let config = plane.kubeconfig_with_token(&namespace.token("default"));
    let output = drift(&kinds(), &config)
        .args(["-n", namespace.name()])
        .run();
    let cause = "cannot read Secret objects: the API server answered 403 Forbidden";
    let table = output.expect_code(2).failure(cause).stdout;
    assert!(
        table.contains("1 equivalent, 0 differing, 0 missing, 20 unknown"),
        "{table}"
    );
    assert!(table.contains("This result is partial"), "{table}");
}

#[test]
fn a_kind_that_is_not_served_is_missing() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let zone = "{apiVersion: drift.example/v1, kind: Zone, metadata: {name: a}}";
    let command = drift(Path::new("-"), plane.kubeconfig()).stdin(zone);
    let report = command.arg("-ojson").run().expect_code(1).json();
    assert_eq!(drifted(&report["clusters"][0]), ["Zone/a missing"]);
}
