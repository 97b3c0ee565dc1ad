//! `--cluster-policies`, against the chart on real control planes.

mod finding;
mod in_force;
mod last_good;
mod restricted;

use std::path::Path;

use serde_json::{Value, json};
use usher_testkit::{Command, ControlPlane, Output, chart, eventually, guest};

use crate::e2e::fixtures::with_selector;
use crate::support::usher;

const POLICIES: &str = "/apis/usher.dev/v1alpha1/policies";

/// A command line against the cluster of this kubeconfig.
fn command(kubeconfig: &Path, line: &str) -> Command {
    let command = usher().command().env_remove("COLUMNS");
    command.env("KUBECONFIG", kubeconfig).args(line.split(' '))
}

fn run(plane: &ControlPlane, line: &str) -> Output {
    command(plane.kubeconfig(), line).run()
}

/// `usher check --live --cluster-policies -o json` on one manifest.
fn check(kubeconfig: &Path, namespace: &str, manifest: &Value) -> Output {
    let line = format!("check --live --cluster-policies -ojson -n {namespace}");
    command(kubeconfig, &line).stdin(manifest.to_string()).run()
}

/// Installs the chart, with no replica running. Without helm the test is skipped.
fn install(plane: &ControlPlane, namespace: &str, release: &str, values: &str) -> Option<()> {
    let helm = plane
        .helm()?
        .args(["upgrade", "--install", "--reset-values", release]);
    let place = [
        "--create-namespace",
        "--namespace",
        namespace,
        "--set",
        values,
    ];
    helm.arg(chart()).args(place).run().success();
    eventually("the CRD", || plane.api().is_ok(POLICIES));
    Some(())
}

fn policy(name: &str, mut spec: Value) -> Value {
    spec["limits"] = json!({"timeout": "9s"});
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec})
}

fn apply(plane: &ControlPlane, object: &Value) {
    let apply = plane.kubectl().args(["apply", "--server-side", "-f", "-"]);
    apply.stdin(object.to_string()).run().success();
}

/// A rule that Deployments have at most this many replicas.
fn max_replicas(name: &str, most: u32) -> Value {
    let rule = json!({
        "name": "replicas",
        "expression": format!("object.spec.replicas <= {most}"),
        "message": format!("at most {most} replicas"),
    });
    policy(
        name,
        json!({
            "module": "builtin:cel",
            "match": {"kinds": ["apps/Deployment"]},
            "intendedGaps": ["scale"],
            "settings": {"validations": [rule]},
        }),
    )
}

/// A policy for the test guest, which denies every Deployment with this message.
fn always_denies(name: &str, module: &str, message: &str) -> Value {
    let settings = json!({"needs": {"kinds": ["apps/Deployment"]}, "always": [["deny", message]]});
    policy(name, json!({"module": module, "settings": settings}))
}

/// Puts the test guest where `configmap://modules/policy.wasm` finds it.
fn store_module(plane: &ControlPlane, namespace: &str) {
    use base64::prelude::{BASE64_STANDARD, Engine};
    plane.create(&json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "modules", "namespace": namespace},
        "binaryData": {"policy.wasm": BASE64_STANDARD.encode(guest("rogue-validator"))},
    }));
}

fn deployment(namespace: &str, replicas: u32) -> Value {
    let mut web = with_selector("Deployment", "web");
    web["metadata"]["namespace"] = namespace.into();
    web["spec"]["replicas"] = replicas.into();
    web
}

/// The denials among these findings, as `policy: message`.
fn denials(findings: &Value) -> Vec<String> {
    let findings = findings.as_array().expect("findings").iter();
    let text = |it: &Value, key| it[key].as_str().expect("a text").to_owned();
    (findings.filter(|it| it["action"] == "deny"))
        .map(|it| format!("{}: {}", text(it, "policy"), text(it, "message")))
        .collect()
}

/// The entry of one policy in a JSON result, or null.
fn listed<'a>(result: &'a Value, name: &str) -> &'a Value {
    let mut policies = result["policies"].as_array().expect("policies").iter();
    policies
        .find(|it| it["name"] == name)
        .unwrap_or(&Value::Null)
}

#[track_caller]
fn expect_stderr(output: &Output, part: &str) {
    assert!(
        output.stderr.contains(part),
        "expected {part:?} in {output}"
    );
}
