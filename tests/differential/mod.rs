//! `usher check` against the dry run of a real API server.

mod corpus;
mod edited;
mod edits;
mod rules;
mod seeds;
mod tally;

use serde_json::Value;
use usher_kubernetes::schema::{self, FaultKind};
use usher_testkit::{Namespace, Scratch, review};

use crate::support::usher;
use tally::Verdict;

/// Unknown fields are only warnings to `usher check`, so the server drops them too.
const DRY_RUN: &str = "?dryRun=All&fieldValidation=Ignore";

const WORKLOAD_SPEC_ALONE: &str = "\
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: workload-spec}
spec: {module: 'builtin:workload-spec'}
";

fn ask(namespace: &Namespace, method: &str, path: &str, object: &Value) -> Verdict {
    let api = namespace.plane().api();
    match api.try_send(method, path, "application/json", object.to_string()) {
        Ok(response) => response.into(),
        // Before 1.34, some invalid Jobs crash the request's handler.
        Err(error) => {
            assert!(
                object["kind"] == "Job" && api.is_ok("/readyz"),
                "{path}: {error}"
            );
            Verdict::Refused("the API server hung up".to_owned())
        }
    }
}

fn try_create(namespace: &Namespace, object: &Value) -> Verdict {
    let path = namespace.collection(object) + DRY_RUN;
    ask(namespace, "POST", &path, object)
}

/// The server's verdict on an update, and the input that asks `usher check` for its own.
fn try_update(namespace: &Namespace, old: &Value, mut object: Value) -> (Verdict, Value) {
    let path = namespace.path(old) + DRY_RUN;
    let verdict = ask(namespace, "PUT", &path, &object);
    // What cannot be decoded never becomes a review, and anything else has had the defaults.
    if (schema::inspect(&object).iter()).any(|fault| fault.kind != FaultKind::UnknownField) {
        return (verdict, object);
    }
    schema::normalise(&mut object);
    usher_kubernetes::defaults::apply(&mut object);
    (verdict, review::update(old, &object))
}

/// The result for each input, from one run.
fn check<'a>(inputs: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    check_with(&[], inputs)
}

fn check_with<'a>(arguments: &[String], inputs: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    let lines: Vec<_> = inputs.map(Value::to_string).collect();
    let files = Scratch::new();
    let output = (usher().command().args(["check", "-o", "json", "--config"]))
        .arg(files.write("config.yaml", WORKLOAD_SPEC_ALONE))
        .arg(files.write("inputs.json", lines.join("\n")))
        .args(arguments)
        .run();
    assert!(matches!(output.code, 0 | 1), "{}", output.stderr);
    let results: Vec<Value> =
        serde_json::from_value(output.json()["results"].take()).expect("a list of results");
    assert_eq!(results.len(), lines.len(), "{}", output.stderr);
    // A policy that fails denies too, which must not pass for a catch.
    let findings = results
        .iter()
        .filter_map(|result| result["findings"].as_array());
    for finding in findings.flatten() {
        assert_ne!(finding["rule"], "policy-error", "{finding}");
        assert_ne!(finding["rule"], "unchecked-rule", "{finding}");
    }
    results
}
