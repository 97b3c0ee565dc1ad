//! Kubescape's ValidatingAdmissionPolicies. A case is a template, edits to it, and a verdict.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use usher_dry_run::{DEFAULT_USER, Requester, user};
use usher_objects::State;
use usher_pipeline::{Action, ERROR_RULE};

use super::Tally;
use crate::imported::{documents, items, stream, text};
use crate::in_process::{admit, load_text, with_state};

fn read(file: &Path) -> Value {
    let text =
        fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    documents(&text).swap_remove(0)
}

/// Makes an edit such as `spec.containers.[0].image=nginx`.
fn edit(object: &mut Value, change: &str) {
    let (field, value) = change.split_once('=').expect("FIELD=VALUE");
    let place = field.split('.').fold(object, |parent, key| {
        let Some(Ok(at)) = key
            .strip_prefix('[')
            .map(|it| it.trim_end_matches(']').parse::<usize>())
        else {
            return &mut parent[key];
        };
        let mut list = items(parent).to_vec();
        list.resize(list.len().max(at + 1), Value::Null);
        *parent = list.into();
        &mut parent[at]
    });
    *place = value.parse().unwrap_or(value.into());
}

pub fn run(library: &Path) -> Tally {
    let template = |case: &Value, key: &str, usual: &str| {
        read(
            &library
                .join("test-resources")
                .join(case[key].as_str().unwrap_or(usual)),
        )
    };
    let crd = read(&library.join("configuration/policy-configuration-definition.yaml"));
    let mut controls = Vec::from_iter(
        fs::read_dir(library.join("controls"))
            .expect("a readable library")
            .map(|it| it.expect("a readable library").path()),
    );
    controls.retain(|it| it.join("tests.json").exists());
    controls.sort();
    let mut tally = Tally::default();
    for control in controls {
        let policy = read(&control.join("policy.yaml"));
        let cases: Value = fs::read_to_string(control.join("tests.json"))
            .expect("a readable library")
            .parse()
            .expect("a readable library");
        for case in items(&cases) {
            let name = format!("{} {}", control.display(), case["name"]);
            let mut binding = template(case, "binding_template", "policy-binding.yaml");
            binding["spec"]["policyName"] = policy["metadata"]["name"].clone();
            let mut params = template(case, "param_template", "default-control-configuration.yaml");
            params["metadata"]["name"] = binding["spec"]["paramRef"]["name"].clone();
            let mut object = template(case, "template", "");
            items(&case["field_change_list"])
                .iter()
                .for_each(|it| edit(&mut object, text(it)));

            let pipeline = match load_text(&stream([&policy, &binding])) {
                Ok(pipeline) => pipeline,
                Err(cause) => {
                    tally.refused.push(format!("{name}: {cause}"));
                    continue;
                }
            };
            let namespace = State::new([], "default").namespace_of(&object).to_owned();
            let request = Requester::new(user(DEFAULT_USER, &["system:masters"]))
                .send(&object, &namespace, None)
                .request;
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
            let findings = admit(
                &with_state(&pipeline, Some(vec![crd.clone(), params, namespace])),
                &request,
            )
            .findings;
            let verdict = match findings.iter().map(|it| it.action).min() {
                Some(Action::Deny) => "fail",
                Some(Action::Warn) => "warn",
                _ => "pass",
            };
            // The library counts a policy's error as a denial. That must not hide one of Usher's.
            match verdict == case["expected"] && findings.iter().all(|it| it.rule != ERROR_RULE) {
                true => tally.passed += 1,
                false => tally.wrong.push(format!(
                    "{name}: expected {}: {findings:?}",
                    case["expected"]
                )),
            }
        }
    }
    tally
}
