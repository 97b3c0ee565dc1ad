//! Rego, run by `opa eval` and as a Gatekeeper template. Both must give the same values.
//!
//! Usher is sent only what it finds that a template reads, so this also tests that it finds it all.

use std::path::Path;

use serde_json::{Value, json};
use usher_testkit::{Command, Scratch, program};

use super::gatekeeper::{constraint, template};
use super::loading::check;
use super::{documents, items, stream, text};

const OBJECT: &str = r#"
apiVersion: example.com/v1
kind: Widget
metadata: {name: w, namespace: shop, labels: {app: web, a/b: c, "-": dash, "*": star}}
spec:
  replicas: 3
  ratio: 0.5
  paused: false
  nothing: null
  empty: {}
  none: []
  ports: [80, 443, 80]
  containers:
  - {name: a, image: "nginx:1", env: [{name: A, value: "1"}], limits: {cpu: 500m}}
  - {name: b, image: "r.example/b@sha256:00", privileged: true}
  - {name: a, image: "nginx:2", limits: {}}
"#;
const ERROR: &str = "an error";

fn parameters() -> Value {
    json!({"keys": ["app", "tier"], "field": "replicas", "path": ["spec", "ratio"], "most": 2})
}

/// A module that reports each value of `x` in a message.
struct Case {
    written: &'static str,
    module: String,
    is_v1: bool,
}

fn cases() -> Vec<Case> {
    let report = r#"{"msg": sprintf("%v", [[x]])}"#;
    let bodies = include_str!("rego-bodies.txt")
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'));
    let bodies = bodies.map(|body| Case {
        written: body,
        module: format!(
            "import input.review.object as o\nviolation contains {report} if {{ {body} }}"
        ),
        is_v1: true,
    });
    let modules = include_str!("rego-modules.txt").split("\n\n").map(|rules| {
        let is_v1 = rules.starts_with("# v1") || rules.contains("import rego.v1");
        let rule = if is_v1 {
            format!("violation contains {report}")
        } else {
            format!("violation[{report}] {{ true }}")
        };
        Case {
            written: rules,
            module: format!("{rules}\n{rule}"),
            is_v1,
        }
    });
    bodies.chain(modules).collect()
}

/// OPA's messages for each of these cases.
fn ask_opa(opa: &Path, cases: &[Case], object: &Value) -> Vec<Vec<String>> {
    let files = Scratch::new();
    for (at, case) in cases.iter().enumerate() {
        files.write(
            &format!("{at}.rego"),
            format!("package cases.c{at}\n{}", case.module),
        );
    }
    let version = if cases[0].is_v1 {
        "--v1-compatible"
    } else {
        "--v0-compatible"
    };
    let output = Command::new(opa)
        .args([
            "eval",
            version,
            "--stdin-input",
            "--data",
            ".",
            "{k: v | v := data.cases[k].violation}",
        ])
        .current_dir(files.path())
        .stdin(json!({"review": {"object": object}, "parameters": parameters()}).to_string())
        .run();
    let answer = output.json();
    if let Some(error) = items(&answer["errors"]).first() {
        if cases.len() > 1 {
            return cases
                .chunks(cases.len().div_ceil(2))
                .flat_map(|it| ask_opa(opa, it, object))
                .collect();
        }
        let is_at_run = text(&error["code"]).starts_with("eval_");
        return vec![vec![if is_at_run {
            ERROR.to_owned()
        } else {
            error.to_string()
        }]];
    }
    let results = &answer["result"][0]["expressions"][0]["value"];
    let messages = |at| {
        items(&results[format!("c{at}")])
            .iter()
            .map(|it| text(&it["msg"]).to_owned())
            .collect()
    };
    (0..cases.len()).map(messages).collect()
}

#[test]
fn rego_gives_the_values_that_opa_gives() {
    let Some(opa) = program("opa") else { return };
    let (cases, object) = (cases(), documents(OBJECT).remove(0));
    let expected = cases
        .chunk_by(|one, other| one.is_v1 == other.is_v1)
        .flat_map(|it| ask_opa(&opa, it, &object));
    let set = cases.iter().enumerate().flat_map(|(at, case)| {
        let source = json!({"rego": format!("package c\n{}", case.module), "version": if case.is_v1 { "v1" } else { "v0" }});
        let kind = format!("C{at}");
        [template(&kind, json!({"code": [{"engine": "Rego", "source": source}]})), constraint(&kind, json!({"parameters": parameters()}))]
    });
    let report = check(&[("set.yaml", &stream(&Vec::from_iter(set)))], OBJECT)
        .expect_code(1)
        .json();
    let mut differences = Vec::new();
    for (at, (case, mut expected)) in cases.iter().zip(expected).enumerate() {
        let own = items(&report["results"][0]["findings"])
            .iter()
            .filter(|it| it["policy"] == format!("c{at}"));
        let is_error =
            |it: &Value| it["rule"] == "policy-error" && !text(&it["message"]).contains("trapped");
        let mut got = Vec::from_iter(own.map(|it| {
            if is_error(it) {
                ERROR
            } else {
                text(&it["message"])
            }
        }));
        got.sort();
        expected.sort();
        if got != expected {
            differences.push(format!(
                "{}\n  OPA:   {expected:?}\n  Usher: {got:?}",
                case.written
            ));
        }
    }
    assert!(
        cases.len() > 200 && differences.is_empty(),
        "of {} cases:\n{}",
        cases.len(),
        differences.join("\n")
    );
}
