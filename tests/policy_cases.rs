//! Runs every `policies/*/tests/*.yaml` against the compiled policy.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use usher_pipeline::{Pipeline, UserInfo, Verdict};
use usher_testkit::repository;

use crate::in_process::{admit, load, request, with_state};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Case {
    name: String,
    settings: Option<Value>,
    object: Value,
    old_object: Option<Value>,
    /// Without it, lookups answer unknown.
    state: Option<Vec<Value>>,
    #[serde(default)]
    user: UserInfo,
    expect: Expect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expect {
    allowed: Option<bool>,
    /// The rule of every finding, in any order.
    rules: Option<Vec<String>>,
    /// Each is part of some finding's message.
    #[serde(default)]
    messages: Vec<String>,
    /// Part of the result. Null stands for an absent value; a list has every item.
    object: Option<Value>,
    #[serde(default)]
    unchanged: bool,
}

impl Case {
    fn faults(&self, pipeline: &Pipeline) -> Vec<String> {
        let pipeline = with_state(pipeline, self.state.clone());
        let send = |uid, object: &Value| {
            let mut request = request(uid, object, self.old_object.as_ref());
            request.user_info = self.user.clone();
            let verdict = admit(&pipeline, &request);
            let result = verdict.object.clone().or(request.object);
            (verdict, result.unwrap_or_default())
        };
        let (verdict, result) = send("first", &self.object);
        let mut faults = self.expect.faults(&verdict, &result);
        let (again, _) = send("second", &result);
        if !again.patch.is_empty() {
            faults.push(format!("a second pass made {}", json!(again.patch)));
        }
        if verdict.allowed() && !again.allowed() {
            faults.push(format!("a second pass found {:?}", again.findings));
        }
        faults
    }
}

impl Expect {
    fn faults(&self, verdict: &Verdict, result: &Value) -> Vec<String> {
        let findings = &verdict.findings;
        let mut rules: Vec<_> = findings.iter().map(|f| f.rule.clone()).collect();
        let mut expected = self.rules.clone().unwrap_or_else(|| rules.clone());
        rules.sort();
        expected.sort();
        let said = |part: &String| findings.iter().any(|f| f.message.contains(part));

        let mut faults = Vec::new();
        if verdict.allowed() != self.allowed.unwrap_or(true)
            || rules != expected
            || !self.messages.iter().all(said)
        {
            faults.push(format!("the findings were {findings:?}"));
        }
        if self.unchanged && !verdict.patch.is_empty() {
            faults.push(format!("the patch was {}", json!(verdict.patch)));
        }
        if let Some(part) = &self.object {
            faults.extend(mismatch(part, result, ""));
        }
        faults
    }
}

/// The first place where the value does not contain the part.
fn mismatch(part: &Value, value: &Value, path: &str) -> Option<String> {
    match (part, value) {
        (Value::Object(members), Value::Object(_) | Value::Null) => (members.iter())
            .find_map(|(key, member)| mismatch(member, &value[key], &format!("{path}/{key}"))),
        (Value::Array(parts), Value::Array(items)) if parts.len() == items.len() => {
            (parts.iter().zip(items).enumerate())
                .find_map(|(at, (part, item))| mismatch(part, item, &format!("{path}/{at}")))
        }
        _ => (part != value).then(|| format!("{path} is {value}, not {part}")),
    }
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn read_cases(file: &Path) -> Result<Vec<Case>, Box<dyn std::error::Error>> {
    let documents = usher_manifest::parse(&fs::read_to_string(file)?)?;
    Ok(serde_json::from_value(Value::Array(documents))?)
}

pub fn builtin(name: &str, settings: Option<&Value>) -> Result<Pipeline, String> {
    let policy = json!({
        "apiVersion": "usher.dev/v1alpha1",
        "kind": "Policy",
        "metadata": {"name": name},
        "spec": {"module": format!("builtin:{name}"), "settings": settings.unwrap_or(&json!({}))},
    });
    load(&policy)
}

#[test]
fn bundled_policies_pass_their_cases() {
    let (mut count, mut failures) = (0, Vec::new());
    for directory in entries(&repository().join("policies")) {
        let name = directory.file_name().unwrap().to_str().unwrap();
        let files = entries(&directory.join("tests"));
        let mut loaded: Option<(Option<Value>, Pipeline)> = None;
        for file in files
            .iter()
            .filter(|f| f.extension().is_some_and(|e| e == "yaml"))
        {
            for case in read_cases(file).unwrap_or_else(|e| panic!("{}: {e}", file.display())) {
                loaded.take_if(|(settings, _)| *settings != case.settings);
                let (_, pipeline) = loaded.get_or_insert_with(|| {
                    (
                        case.settings.clone(),
                        builtin(name, case.settings.as_ref()).unwrap(),
                    )
                });
                let faults = case.faults(pipeline).into_iter();
                failures.extend(faults.map(|fault| format!("{name}: {}: {fault}", case.name)));
                count += 1;
            }
        }
    }
    assert!(count > 0, "found no cases");
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn an_expectation_that_is_not_met_is_reported() {
    let result = json!({"a": [{"b": 1}], "c": 2});
    let fault = |part| mismatch(&part, &result, "");
    assert_eq!(fault(json!({"a": [{}], "d": {"e": null}})), None);
    assert_eq!(
        fault(json!({"a": [{"b": 2}]})).unwrap(),
        "/a/0/b is 1, not 2"
    );
    assert_eq!(fault(json!({"c": null})).unwrap(), "/c is 2, not null");
    assert!(fault(json!({"a": []})).is_some());
}

#[test]
fn bad_settings_are_refused_at_load() {
    for (name, settings, reason) in [
        ("selector", json!({"labelKey": "a b"}), "is not a label key"),
        (
            "workload-labels",
            json!({"labels": {"a": "b/c"}}),
            "is not a label value",
        ),
        (
            "workload-labels",
            json!({"toTemplate": [""]}),
            "is not a label key",
        ),
        ("restart-policy", json!({"always": true}), "always"),
        ("port-names", json!({"scope": "pod"}), "scope"),
        ("pull-secrets", json!({"extends": true}), "extends"),
        ("pod-security", json!({"level": "strict"}), "level"),
        ("pod-security", json!({"version": "1.34"}), "like `v1.34`"),
        ("images", json!({"allow": []}), "allow is empty"),
        ("images", json!({"allow": [""]}), "is not a registry"),
        ("images", json!({"allow": ["*.example.com"]}), "wildcard"),
        ("images", json!({"allow": ["https://r.example"]}), "scheme"),
        ("images", json!({"deny": ["nginx:1.27"]}), "deny: \"nginx"),
        ("references", json!({"kinds": []}), "kinds"),
        ("node-pin", json!({"via": "label"}), "via"),
    ] {
        let error = builtin(name, Some(&settings)).err().unwrap();
        assert!(error.contains(name) && error.contains(reason), "{error}");
    }
}
