//! Kyverno's policies, run by its CLI and by Usher. Both must agree.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use usher_testkit::{Command, Scratch, program, repository};

use super::loading::check;
use super::{documents, items, stream, text};
use crate::support::usher;

const RESOURCES: &str = include_str!("kyverno/resources.yaml");
const ERROR: &str = "an error";

/// A policy for each expression, which says its value in a message about the ConfigMap `settings`.
fn probes() -> Vec<Value> {
    let expressions = include_str!("kyverno/expressions.txt").lines().enumerate();
    let probe = |(at, expression)| {
        json!({
            "apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": format!("line-{}", at + 1)},
            "spec": {
                "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}]},
                "variables": [{"name": "it", "expression": format!("'%s'.format([dyn({expression})])")}],
                "validations": [{"expression": "variables.it == 'never'", "messageExpression": "'it is ' + variables.it"}],
            },
        })
    };
    expressions.map(probe).collect()
}

#[test]
fn validating_policies_give_the_verdicts_and_messages_that_kyverno_gives() {
    let Some(kyverno) = program("kyverno") else {
        return;
    };
    let policies = stream(&[documents(include_str!("kyverno/validating.yaml")), probes()].concat());
    let exceptions = include_str!("kyverno/exceptions.yaml");
    let files = Scratch::new();
    files.write("policies.yaml", policies.replace("---\n{", "---\n {"));
    files.write("exceptions.yaml", exceptions);
    files.write("resources.yaml", RESOURCES);
    let output = Command::new(kyverno)
        .args([
            "apply",
            "policies.yaml",
            "--resource=resources.yaml",
            "--exception=exceptions.yaml",
            "--policy-report",
            "--output-format=json",
        ])
        .current_dir(files.path())
        .run();
    let report = output
        .stdout
        .lines()
        .find_map(|it| serde_json::from_str::<Value>(it).ok());
    let report = report.unwrap_or_else(|| panic!("{}{}", output.stdout, output.stderr));
    let key = |policy: &Value, object: &Value| {
        format!(
            "{} on {} {}",
            text(policy),
            text(&object["kind"]),
            text(&object["name"])
        )
    };
    let mut expected = BTreeMap::new();
    for it in items(&report["results"]) {
        let said = match text(&it["result"]) {
            "fail" => text(&it["message"]),
            "error" => ERROR,
            _ => continue,
        };
        expected.insert(key(&it["policy"], &it["resources"][0]), said);
    }
    let own = check(
        &[
            ("policies.yaml", &policies),
            ("exceptions.yaml", exceptions),
        ],
        RESOURCES,
    )
    .expect_code(1)
    .json();
    let mut got = BTreeMap::new();
    for result in items(&own["results"]) {
        for it in items(&result["findings"])
            .iter()
            .filter(|it| it["policy"] != "usher")
        {
            got.insert(
                key(&it["policy"], result),
                if it["rule"] == "policy-error" {
                    ERROR
                } else {
                    text(&it["message"])
                },
            );
        }
    }
    let keys = expected
        .keys()
        .chain(got.keys())
        .filter(|key| expected.get(*key) != got.get(*key));
    let differences = Vec::from_iter(keys.map(|key| {
        format!(
            "{key}: Kyverno {:?}, Usher {:?}",
            expected.get(key),
            got.get(key)
        )
    }));
    assert!(
        expected.len() > 50 && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
}

#[test]
fn a_test_of_mutating_policies_passes_and_fails_as_it_does_in_kyverno() {
    let Some(kyverno) = program("kyverno") else {
        return;
    };
    let files = Scratch::new();
    for name in [
        "kyverno-test.yaml",
        "mutating.yaml",
        "patched.yaml",
        "resources.yaml",
    ] {
        files.write(
            name,
            std::fs::read(repository().join("tests/imported/kyverno").join(name)).expect("a file"),
        );
    }
    let both = |code, [theirs, own]: [&str; 2]| {
        for (command, said) in [(Command::new(&kyverno), theirs), (usher().command(), own)] {
            let stdout = command
                .args(["test", "."])
                .current_dir(files.path())
                .run()
                .expect_code(code)
                .stdout;
            assert!(stdout.contains(said), "{stdout}");
        }
    };
    both(0, ["and 0 tests failed", "4 passed"]);
    files.write(
        "patched.yaml",
        include_str!("kyverno/patched.yaml").replace("UTC", "CET"),
    );
    both(1, ["Resource diff", "the object differs"]);
}

#[test]
fn what_needs_more_than_the_request_is_refused_by_name() {
    let policy = probes()[0].to_string();
    for (policy, reason) in [
        (
            policy.replace(
                "variables.it == 'never'",
                "http.Get('https://example.com').ok",
            ),
            "`http.Get` is not supported",
        ),
        (
            policy.replace(
                "\"spec\":{",
                "\"spec\":{\"evaluation\":{\"mode\":\"JSON\"},",
            ),
            "evaluation.mode",
        ),
        (
            policy.replace("ValidatingPolicy", "GeneratingPolicy"),
            "GeneratingPolicy is not supported",
        ),
        (
            policy
                .replace("policies.kyverno.io", "kyverno.io")
                .replace("ValidatingPolicy", "ClusterPolicy"),
            "migration-to-cel",
        ),
    ] {
        check(&[("policy.json", &policy)], RESOURCES)
            .expect_code(2)
            .failure(reason);
    }
}

#[test]
fn a_failed_mutation_follows_the_failure_policy() {
    for (failure_policy, code, action) in [("Fail", 1, "deny"), ("Ignore", 0, "audit")] {
        let policy = json!({
            "apiVersion": "policies.kyverno.io/v1", "kind": "MutatingPolicy", "metadata": {"name": "copy"},
            "spec": {
                "failurePolicy": failure_policy,
                "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}]},
                "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": "[JSONPatch{op: 'add', path: '/data/b', value: object.data.absent}]"}}],
            },
        });
        let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}";
        let report = check(&[("policy.json", &policy.to_string())], object)
            .expect_code(code)
            .json();
        let finding = &report["results"][0]["findings"][0];
        assert_eq!(
            [&finding["rule"], &finding["action"]],
            ["policy-error", action]
        );
        assert!(text(&finding["message"]).contains("absent"), "{finding}");
    }
}
