//! The manifest reader, writer and defaults, against kubectl and the API server.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use usher_kubernetes::defaults;
use usher_manifest::{parse, to_yaml};
use usher_pipeline::patch::{self, Operation};
use usher_testkit::{Command, ControlPlane, corpus, program, review};

const AWKWARD: &str = r#"
apiVersion: example.com/v1
kind: Sample
metadata: {name: sample}
booleans: [yes, Yes, YES, yEs, y, n, on, off, "on", tRUE]
numbers: [0644, 0o644, 0x1F, 0X1f, 1_000, 1e3, 1.0, 1., .5, +1, -0, 08, 0b11, -0x10, 9007199254740993]
strings: [1:30, 2001-12-14, 2001-12-14T01:02:03Z, 1.2.3, 1e999, 0x, _1, +, .e3, 100m, 1e, =, <<]
tags: [!!str 1, !!int "2", !!binary aGk=, !custom 3, ~, Null]
keys: {on: a, 0x10: b, 1.5: c, twice: 1, twice: 2}
base: &base {p: base}
merged: [{<<: *base, p: mine}, {p: mine, <<: *base}, {<<: [*base, {p: other, q: 1}]}]
escapes: "\e \u2028 \x85 \t é \uFEFF"
folded: >
  one
  two

literal: |
  one
  	two

  # three
last: |
  no line break"#;

#[test]
fn kubectl_reads_what_usher_reads_and_writes() {
    let Some(kubectl) = program("kubectl") else {
        return;
    };
    let ours = parse(AWKWARD).unwrap().remove(0);
    for text in [AWKWARD, &to_yaml(&ours)] {
        let arguments = "patch --kubeconfig=/dev/null --local -f - --type=merge -p {} -o json";
        let theirs = Command::new(&kubectl)
            .args(arguments.split(' '))
            .stdin(text)
            .run();
        assert_eq!(patch::diff(&ours, &theirs.success().json()), []);
    }
}

#[test]
fn the_defaults_are_those_of_a_recorded_request() {
    let Some(corpus) = corpus() else { return };
    let source = fs::read_to_string(corpus.join("reviews/deployment-create.source.yaml")).unwrap();
    let mut object = parse(&source).unwrap().remove(0);
    defaults::apply(&mut object);
    assert_eq!(
        object["spec"],
        review::recorded("deployment-create")["request"]["object"]["spec"]
    );
}

fn objects_in(path: &Path) -> Vec<Value> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| objects_in(&entry.expect("an entry").path()))
            .collect(),
        Err(_) => parse(&fs::read_to_string(path).expect("a text file")).unwrap_or_default(),
    }
}

/// The server also drops empty and unknown fields, and rewrites quantities.
fn is_normalisation(difference: &Operation, written: &Value) -> bool {
    let path = format!("/spec{}", difference.path());
    written.pointer(&path).is_some_and(|value| !value.is_null())
        && (matches!(difference, Operation::Remove { .. }) || path.contains("/resources/"))
}

#[test]
fn the_defaults_are_the_api_servers_for_the_corpus() {
    let (Some(corpus), Some(plane)) = (corpus(), ControlPlane::shared()) else {
        return;
    };
    let namespace = plane.namespace("defaults");
    // Pods and Jobs gain more than defaults before the server answers.
    let kinds = [
        "Deployment",
        "ReplicaSet",
        "ReplicationController",
        "DaemonSet",
        "StatefulSet",
        "CronJob",
    ];
    let (mut compared, mut differences) = (0, Vec::new());
    for mut written in objects_in(&corpus.join("manifests")) {
        if !kinds.iter().any(|kind| written["kind"] == *kind) {
            continue;
        }
        written["metadata"]["namespace"] = json!(namespace.name());
        let answer = namespace.dry_run(&written);
        if answer.status != 201 {
            continue;
        }
        let mut ours = written.clone();
        defaults::apply(&mut ours);
        let found = patch::diff(&ours["spec"], &answer.json()["spec"]);
        differences.extend(
            found
                .into_iter()
                .filter(|difference| !is_normalisation(difference, &written)),
        );
        compared += 1;
    }
    assert_eq!(differences, []);
    assert!(compared >= 50, "only {compared} workloads were accepted");
}

#[test]
fn a_list_that_would_take_hundreds_of_times_its_size_is_refused() {
    let list = |items| format!("{{\"spec\": [{}0]}}", "0,".repeat(items));
    assert!(usher_manifest::parse(&list(100_000)).is_ok());
    let error = usher_manifest::parse(&list(200_000))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("more than the limit of 112500 items"),
        "{error}"
    );
}
