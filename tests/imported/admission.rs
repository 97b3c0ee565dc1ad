//! Admission policies, run by the API server, by `usher check` and by the webhook. All three must agree.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Response, Scratch, collection_path, eventually};

use super::{documents, items, stream, text};
use crate::support::usher;

/// One request of a scenario.
struct Trial {
    object: Value,
    /// The URL's last segment, if it is for a subresource, and its parent.
    parent: Option<(String, Value)>,
    method: &'static str,
    /// `allowed`, `changed`, `warned`, `denied` or `error`.
    expected: String,
}

#[derive(Debug, Default)]
struct Answer {
    denial: Option<String>,
    warnings: Vec<String>,
    object: Value,
}

struct Scenarios {
    stored: Vec<Value>,
    policies: Vec<Value>,
    trials: Vec<Trial>,
}

fn named(object: &Value, name: &str, shorthands: &Value) -> Value {
    let mut whole = shorthands[text(&object["kind"])].clone();
    json_patch::merge(&mut whole, object);
    whole["metadata"]
        .as_object_mut()
        .map(|it| it.entry("name").or_insert(name.into()));
    whole
}

/// A policy for the objects of its own name, and its bindings.
fn policy_and_bindings(name: &str, scenario: &Value) -> Vec<Value> {
    let mut spec = scenario["policy"].clone();
    let is_mutating = spec["mutations"].is_array();
    let (version, kind) = if is_mutating {
        ("v1beta1", "Mutating")
    } else {
        ("v1", "Validating")
    };
    let document = |suffix: &str, name: &str, spec: Value| {
        let (api_version, kind) = (
            format!("admissionregistration.k8s.io/{version}"),
            format!("{kind}AdmissionPolicy{suffix}"),
        );
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let rule = |own: &Value| {
        let mut rule = json!({
            "apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
            "resources": ["deployments"], "resourceNames": [scenario.get("for").unwrap_or(&name.into())],
        });
        json_patch::merge(&mut rule, own);
        rule
    };
    spec["matchConstraints"]["resourceRules"] =
        json!([rule(scenario.get("rule").unwrap_or(&json!({})))]);
    if is_mutating && spec["reinvocationPolicy"].is_null() {
        spec["reinvocationPolicy"] = "Never".into();
    }
    let usual = json!([if is_mutating {
        json!({})
    } else {
        json!({"validationActions": ["Deny"]})
    }]);
    let bindings = items(scenario.get("bindings").unwrap_or(&usual))
        .iter()
        .enumerate()
        .map(|(at, own)| {
            let mut spec = own.clone();
            spec["policyName"] = name.into();
            document("Binding", &format!("{name}-{at}"), spec)
        });
    [document("", name, spec)]
        .into_iter()
        .chain(bindings)
        .collect()
}

impl Scenarios {
    fn read() -> Self {
        let all = documents(include_str!("admission.yaml"));
        let (shorthands, mut stored) = (&all[0]["shorthands"], items(&all[0]["stored"]).to_vec());
        let (mut policies, mut trials) = (Vec::new(), Vec::new());
        for scenario in &all[1..] {
            let name = text(&scenario["name"]);
            policies.extend(policy_and_bindings(name, scenario));
            let own = Vec::from_iter(
                items(&scenario["stored"])
                    .iter()
                    .map(|it| named(it, name, shorthands)),
            );
            for trial in items(&scenario["trials"]) {
                let (expected, object) = trial
                    .as_object()
                    .and_then(|it| it.iter().next())
                    .expect("a verdict");
                trials.push(Trial {
                    object: named(object, name, shorthands),
                    parent: trial["subresource"]
                        .as_str()
                        .map(|it| (it.to_owned(), own[0].clone())),
                    method: match (trial["delete"] == true, own.is_empty()) {
                        (true, _) => "DELETE",
                        (_, true) => "POST",
                        _ => "PUT",
                    },
                    expected: expected.clone(),
                });
            }
            stored.extend(own);
        }
        Self {
            stored,
            policies,
            trials,
        }
    }
}

fn collection(object: &Value) -> String {
    collection_path(object, object["metadata"]["namespace"].as_str())
}

impl Trial {
    fn send(&self, plane: &ControlPlane, object: &Value) -> Answer {
        let name = text(&object["metadata"]["name"]);
        let path = match (&self.parent, self.method) {
            (Some((subresource, parent)), _) => {
                format!("{}/{name}/{subresource}", collection(parent))
            }
            (None, "POST") => collection(object),
            (None, _) => format!("{}/{name}", collection(object)),
        };
        let body = if self.method == "DELETE" {
            String::new()
        } else {
            object.to_string()
        };
        Answer::of(&plane.api().send(
            self.method,
            &format!("{path}?dryRun=All"),
            "application/json",
            body,
        ))
    }

    fn is_a_manifest(&self) -> bool {
        self.parent.is_none() && self.method != "DELETE"
    }
}

impl Answer {
    fn of(response: &Response) -> Self {
        let warnings = response.headers.get_all("warning").iter();
        let warnings =
            warnings.map(|it| it.to_str().expect("text").trim_end_matches('"').to_owned());
        let (warnings, mut object) = (
            warnings
                .filter(|it| it.contains("Validation failed") || it.contains('/'))
                .collect(),
            response.json(),
        );
        if !response.is_success() {
            return Self {
                denial: Some(text(&object["message"]).to_owned()),
                warnings,
                object: Value::Null,
            };
        }
        let of_one_request = json!({"uid": null, "creationTimestamp": null, "managedFields": null});
        json_patch::merge(&mut object["metadata"], &of_one_request);
        Self {
            denial: None,
            warnings,
            object,
        }
    }

    /// What Usher must say for one of the API server's messages.
    fn gist(message: &str) -> &str {
        let errors = [
            "resulted in error",
            "failed to configure",
            "Internal error",
            "policy '",
        ];
        match errors.iter().any(|it| message.contains(it)) {
            true => "policy-error",
            false => (message
                .split_once("denied request: ")
                .or(message.split_once("': ")))
            .map_or(message, |it| it.1),
        }
    }

    fn class(&self, unpoliced: &Self) -> &str {
        match self.denial.as_deref().map(Self::gist) {
            Some("policy-error") => "error",
            Some(_) => "denied",
            None if !self.warnings.is_empty() => "warned",
            None if self.object != unpoliced.object => "changed",
            None => "allowed",
        }
    }

    fn agrees(&self, own: &Self) -> bool {
        let says = |theirs: &String, own: &String| own.contains(Self::gist(theirs));
        let denials = match (&self.denial, &own.denial) {
            (Some(theirs), Some(own)) => says(theirs, own),
            (theirs, own) => theirs == own,
        };
        denials
            && self.object == own.object
            && self.warnings.len() == own.warnings.len()
            && (self.warnings.iter()).all(|theirs| own.warnings.iter().any(|own| says(theirs, own)))
    }
}

/// What `usher check` answers, with the API server's defaults on its object.
fn checked(plane: &ControlPlane, scenarios: &Scenarios, trials: &[&Trial]) -> Vec<Answer> {
    let files = Scratch::new();
    let state = files.write("state.yaml", stream(&scenarios.stored));
    let output = (usher().command().args(["check", "-ojson", "--config"]))
        .arg(files.write("policies.yaml", stream(&scenarios.policies)))
        .args([
            "--state".as_ref(),
            state.as_os_str(),
            "--old".as_ref(),
            state.as_os_str(),
        ])
        .arg(files.write("objects.yaml", stream(trials.iter().map(|it| &it.object))))
        .run()
        .expect_code(1);
    let answer = |(trial, result): (&&Trial, &Value)| {
        let said = |action| {
            let findings = items(&result["findings"])
                .iter()
                .filter(|it| it["action"] == action);
            Vec::from_iter(
                findings.map(|it| format!("{}: {}", text(&it["rule"]), text(&it["message"]))),
            )
        };
        match said("deny").first() {
            Some(first) => Answer {
                denial: Some(first.clone()),
                warnings: said("warn"),
                object: Value::Null,
            },
            None => Answer {
                warnings: said("warn"),
                ..trial.send(plane, &result["object"])
            },
        }
    };
    let results = output.json()["results"].take();
    assert_eq!(items(&results).len(), trials.len());
    trials.iter().zip(items(&results)).map(answer).collect()
}

#[test]
fn admission_policies_do_what_they_do_in_the_api_server() {
    let plane = ControlPlane::private()
        .api_server_arg("--feature-gates=MutatingAdmissionPolicy=true")
        .api_server_arg("--runtime-config=admissionregistration.k8s.io/v1beta1=true");
    let Some(plane) = plane.start() else {
        return;
    };
    let scenarios = Scenarios::read();
    for object in &scenarios.stored {
        eventually(&format!("{object} to be created"), || {
            plane.api().post(&collection(object), object).is_success()
        });
    }
    let trials = &scenarios.trials;
    let send_all = || Vec::from_iter(trials.iter().map(|it| it.send(&plane, &it.object)));
    let unpoliced = send_all();
    let refused = unpoliced.iter().find_map(|it| it.denial.as_ref());
    assert_eq!(refused, None, "every object is valid");
    let manifests = Vec::from_iter(trials.iter().filter(|it| it.is_a_manifest()));
    let mut checked = checked(&plane, &scenarios, &manifests).into_iter();

    let server = (usher().serve().config(&stream(&scenarios.policies)))
        .kubeconfig(plane.kubeconfig())
        .start();
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"]});
    let namespaces = ["prod", "dev", "other", "wildcards", "own-labels"].into_iter();
    let webhook = namespaces.fold(plane.webhook(&server), |webhook, name| {
        webhook.namespace(name)
    });
    let registration = webhook.rules(json!([rule])).register();
    let served = send_all();
    registration.remove();

    for policy in &scenarios.policies {
        plane.create(policy);
    }
    let (mut native, mut tries) = (Vec::new(), 0);
    let unexpected = |native: &[Answer]| {
        let all = trials.iter().zip(native).zip(&unpoliced);
        let wrong = all.filter(|((trial, answer), plain)| answer.class(plain) != trial.expected);
        Vec::from_iter(wrong.map(|((trial, answer), _)| {
            format!("{}: not {}: {answer:?}", trial.object, trial.expected)
        }))
    };
    // The API server finds a new kind of parameters within half a minute.
    while tries < 45 && (tries == 0 || !unexpected(&native).is_empty()) {
        std::thread::sleep(std::time::Duration::from_secs(1));
        (native, tries) = (send_all(), tries + 1);
    }
    let mut faults = unexpected(&native);
    for ((trial, native), served) in trials.iter().zip(&native).zip(served) {
        let checked = trial.is_a_manifest().then(|| checked.next().unwrap());
        for (who, own) in [("serve", served)]
            .into_iter()
            .chain(checked.map(|it| ("check", it)))
        {
            if !native.agrees(&own) {
                let difference = json_patch::diff(&native.object, &own.object);
                let (theirs, own) = (
                    (&native.denial, &native.warnings),
                    (own.denial, own.warnings),
                );
                faults.push(format!(
                    "{}\n  API server: {theirs:?}\n  {who}: {own:?}\n  {:.400}",
                    trial.object,
                    difference.to_string()
                ));
            }
        }
    }
    assert!(
        faults.is_empty(),
        "{} of {}:\n{}",
        faults.len(),
        trials.len(),
        faults.join("\n")
    );
}
