//! What the cases of `cel`, `resources` and `required-labels` cannot say: errors at
//! load, limits, paths and `onError`.

use serde_json::{Value, json};
use usher_pipeline::{Pipeline, Verdict};

use crate::in_process::{admit, load, request};

fn lenient(name: &str, settings: &Value) -> Result<Pipeline, String> {
    load(&json!({
        "apiVersion": "usher.dev/v1alpha1",
        "kind": "Policy",
        "metadata": {"name": "rules"},
        "spec": {"module": format!("builtin:{name}"), "onError": "allow", "settings": settings},
    }))
}

fn assert_refused(name: &str, settings: &Value, reason: &str) {
    let error = lenient(name, settings).err().expect(reason);
    assert!(error.contains(reason), "wanted {reason}, got {error}");
}

fn second(expression: &str) -> Value {
    json!({"validations": [{"expression": "true"}, {"expression": expression}]})
}

fn judge_deployment(settings: &Value) -> Verdict {
    let object = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {"template": {"spec": {}}},
    });
    let pipeline = lenient("cel", settings).expect("good settings");
    admit(&pipeline, &request("uid", &object, None))
}

#[test]
fn a_bad_expression_fails_at_load_with_its_position() {
    for (expression, reason) in [
        ("1 + * 2", "line 1, column 5: unexpected token"),
        (
            "true &&\n 'é' == objekt.a",
            "line 2, column 9: unknown variable `objekt`",
        ),
        (
            "[1].all(a, true) && a",
            "line 1, column 21: unknown variable `a`",
        ),
        (
            "variables.a",
            "line 1, column 1: unknown variable `variables.a`",
        ),
        ("uri('a')", "line 1, column 1: unknown function `uri`"),
        ("'a'.shout()", "line 1, column 10: unknown method `shout`"),
        ("'a'.matches('(')", "line 1, column 13: bad pattern"),
    ] {
        let reason = format!("validations[1].expression: {reason}");
        assert_refused("cel", &second(expression), &reason);
    }
}

#[test]
fn a_deep_expression_fails_at_load_and_does_not_trap() {
    for count in [280, 990, 50_000] {
        for (before, after) in [
            ("(", " + 1)"),
            ("[", "]"),
            ("size(", ")"),
            ("true ? 1 : ", ""),
            ("", " + 1"),
            ("", ".a"),
            ("", "[0]"),
            ("", ".map(a, a)"),
        ] {
            let expression = format!("{}object{}", before.repeat(count), after.repeat(count));
            assert_refused("cel", &second(&expression), "validations[1].expression: ");
        }
    }
}

#[test]
fn the_deepest_expressions_that_load_also_run() {
    for expression in [
        format!("size([object]){} == 241", " + 1".repeat(240)),
        format!("object.kind{} != ''", ".trim()".repeat(240)),
        format!("[1]{} == [1]", ".map(a, a)".repeat(94)),
        format!("{}true{}", "[1].all(a, ".repeat(30), ")".repeat(30)),
    ] {
        let findings = judge_deployment(&second(&expression)).findings;
        assert!(findings.is_empty(), "{findings:?}");
    }
}

#[test]
fn an_error_is_left_to_on_error_but_hides_no_violation() {
    let failing = json!({"name": "failing", "expression": "object.absent"});
    let alone = judge_deployment(&json!({"validations": [failing]}));
    assert!(alone.allowed());
    assert!(alone.findings[0].message.contains("failing could not be"));

    let broken = json!({"name": "broken", "expression": "false"});
    let both = judge_deployment(&json!({"validations": [failing, broken]}));
    assert!(!both.allowed());
    assert!(both.findings.iter().any(|finding| finding.rule == "broken"));
}

#[test]
fn a_field_path_becomes_the_findings_path() {
    for (written, path) in [
        (".spec.replicas", "/spec/replicas"),
        ("/spec/replicas", "/spec/replicas"),
        ("object.metadata.labels['a/b']", "/metadata/labels/a~1b"),
        ("podSpec.containers[0]", "/spec/template/spec/containers/0"),
    ] {
        let settings = json!({"validations": [{"expression": "false", "fieldPath": written}]});
        let verdict = judge_deployment(&settings);
        assert_eq!(verdict.findings[0].path.as_deref(), Some(path));
    }
}

#[test]
fn settings_that_cannot_be_meant_are_refused() {
    let variable = |name, expression| json!({"name": name, "expression": expression});
    let with = |variables| json!({"variables": variables, "validations": [{"expression": "true"}]});
    let labels = |entry| json!({"labels": [entry]});
    for (name, settings, reason) in [
        ("cel", json!({"validations": []}), "validations is empty"),
        (
            "cel",
            with(json!([variable("a-b", "1")])),
            "variables[0].name",
        ),
        (
            "cel",
            with(json!([variable("a", "variables.a")])),
            "unknown variable",
        ),
        (
            "cel",
            with(json!([variable("a", "1"), variable("a", "2")])),
            "defined twice",
        ),
        ("resources", json!({"limits": ["mem"]}), "is not a resource"),
        (
            "resources",
            json!({"max": {"memory": "1GB"}}),
            "max.memory: write",
        ),
        (
            "resources",
            json!({"min": {"cpu": 2}, "max": {"cpu": 1}}),
            "is above max.cpu",
        ),
        ("required-labels", json!({}), "at least one key"),
        (
            "required-labels",
            labels(json!("a b")),
            "is not a label key",
        ),
        (
            "required-labels",
            labels(json!({"key": "a", "pattern": "a)|(b"})),
            "not a regular",
        ),
    ] {
        assert_refused(name, &settings, reason);
    }
}
