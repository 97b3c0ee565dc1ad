//! A configuration that is wrong says where and why.

use serde_json::{Value, json};
use usher_testkit::Scratch;

use super::{check_with, deployment, with};
use crate::support::usher;

fn builtin(name: &str) -> Value {
    let spec = json!({"module": format!("builtin:{name}")});
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "mine"}, "spec": spec})
}

#[test]
fn each_fault_names_the_policy_and_the_field() {
    let operator = json!({"matchExpressions": [{"key": "a", "operator": "In"}]});
    for (path, value, cause) in [
        ("/spec/mdoe", json!("warn"), "unknown field `mdoe`"),
        (
            "/spec/mode",
            json!("dry-run"),
            "spec.mode: unknown variant `dry-run`",
        ),
        (
            "/metadata/namspace",
            json!("a"),
            "metadata: unknown field `namspace`",
        ),
        ("/kind", json!("Pod"), "kind must be Policy"),
        (
            "/spec/limits/timeout",
            json!("soon"),
            "spec.limits.timeout: \"soon\" is not a duration",
        ),
        (
            "/spec/match/kinds",
            json!(["pods"]),
            "spec.match.kinds[0]: `pods` is not a kind",
        ),
        (
            "/spec/match/objectSelector",
            operator,
            "spec.match.objectSelector: In needs values",
        ),
        (
            "/spec/module",
            json!("builtin:nope"),
            "no such bundled policy",
        ),
        (
            "/spec/module",
            json!("./nope.wasm"),
            "cannot read ./nope.wasm",
        ),
        (
            "/spec/settings/labelKye",
            json!("a"),
            "unknown key labelKye; expected one of labelKey",
        ),
        (
            "/spec/settings/labelKey",
            json!(1),
            "settings.labelKey: 1 is not of type",
        ),
        ("/spec/module", json!(null), "spec.module: invalid type"),
    ] {
        let output = check_with(&[with(&builtin("selector"), path, value)]);
        let kind = if path == "/kind" { "Pod" } else { "policy" };
        output
            .expect_code(2)
            .failure(&format!("{kind} \"mine\""))
            .failure(cause);
    }
    check_with(&[builtin("selector"), builtin("node-pin")])
        .failure("config.yaml:2")
        .failure("same name");
    check_with(&[])
        .expect_code(2)
        .failure("no Policy documents");
}

#[test]
fn the_printed_default_is_the_default() {
    let folder = Scratch::new();
    let config = folder.write(
        "config.yaml",
        usher().run(["config", "default"]).success().stdout,
    );
    let check = || {
        usher()
            .command()
            .args(["check", "-o", "json", "-"])
            .stdin(deployment().to_string())
    };
    let implicit = check().run().success().json();
    assert_eq!(
        implicit["results"][0]["changes"][0]["policy"],
        "workload-labels"
    );
    let explicit = check().arg("--config").arg(config).run().json();
    assert_eq!(explicit["results"], implicit["results"]);
}
