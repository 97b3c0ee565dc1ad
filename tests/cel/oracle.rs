//! Has the API server evaluate expressions, as the validations of an admission policy.

use std::cell::Cell;

use serde_json::{Value, json};
use usher_pipeline::Request;
use usher_testkit::{ControlPlane, Response, eventually, eventually_ok};

use super::{Answer, validation};

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
const BACKUPS: &str = "/apis/usher.test/v1/namespaces/default/backups?dryRun=All";

pub struct Oracle<'a> {
    plane: &'a ControlPlane,
    batches: Cell<usize>,
}

/// The object of every request. Its schema keeps whatever it has.
fn backup(name: &str) -> Value {
    json!({
        "apiVersion": "usher.test/v1", "kind": "Backup", "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "keep": 7, "bytes": 2_500_000, "ratio": 0.5, "target": "s3", "city": "ZÜRICH", "on": true,
            "zones": ["eu", "us"], "numbers": [3, 1, 2, 1], "mixed": [1, "a", 2.5], "empty": [],
            "tags": {"env": "prod", "a-b": "c"}, "schedule": null,
        },
    })
}

impl<'a> Oracle<'a> {
    pub fn new(plane: &'a ControlPlane) -> Self {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        plane.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "backups.usher.test"},
            "spec": {
                "group": "usher.test", "scope": "Namespaced", "names": {"kind": "Backup", "plural": "backups"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }));
        let oracle = Self {
            plane,
            batches: Cell::new(0),
        };
        eventually("the CRD", || oracle.send("first").is_success());
        oracle
    }

    fn send(&self, name: &str) -> Response {
        let user = self.plane.api_as("alice", &["system:masters"]);
        user.post(BACKUPS, &backup(name))
    }

    /// The request that [`send`](Self::send) makes.
    pub fn request(&self) -> Request {
        let mut request = Request::for_object("1".to_owned(), "default", backup("any"), None);
        (request.user_info.username, request.dry_run) = ("alice".to_owned(), true);
        request.options = json!({"kind": "CreateOptions"});
        request
    }

    pub fn state(&self) -> Vec<Value> {
        vec![self.plane.api().get("/api/v1/namespaces/default").success()]
    }

    /// The answer to each expression that the API server's type checker takes.
    pub fn evaluate<'e>(&self, expressions: &'e [String]) -> Vec<(&'e String, Answer)> {
        let name = format!("batch-{}", self.batches.replace(self.batches.get() + 1));
        let mut taken = Vec::from_iter(expressions);
        while let Some(refusal) = self.create_policy(&name, &taken) {
            let (before, mut at) = (taken.len(), 0..);
            taken.retain(|_| {
                !refusal.contains(&format!(
                    "spec.validations[{}].",
                    at.next().unwrap_or_default()
                ))
            });
            assert!(taken.len() < before, "{refusal}");
        }
        let binding = json!({"metadata": {"name": name}, "spec": {"policyName": name, "validationActions": ["Deny"]}});
        let bindings = format!("{ADMISSION}/validatingadmissionpolicybindings");
        self.plane.api().post(&bindings, &binding).success();
        let answer = |at| {
            let message = eventually_ok("the policy to deny", || {
                let message = self.send(&format!("{name}-{at}")).json()["message"].take();
                let denial = message
                    .as_str()
                    .and_then(|it| it.split_once("denied request: "));
                denial.map(|(_, it)| it.to_owned()).ok_or(message.clone())
            });
            if message.starts_with('=') {
                Ok(message)
            } else {
                Err(message.rsplit("error: ").take(1).collect())
            }
        };
        let answers = Vec::from_iter((0..taken.len()).map(answer));
        self.plane
            .api()
            .delete(&format!("{bindings}/{name}"))
            .success();
        taken.into_iter().zip(answers).collect()
    }

    /// Each validation is for the object of one name. Gives the refusal, if there is one.
    fn create_policy(&self, name: &str, expressions: &[&String]) -> Option<String> {
        let guarded = expressions.iter().enumerate().map(|(at, expression)| {
            let (own, other) = (
                validation(expression),
                format!("request.name != '{name}-{at}'"),
            );
            let text = |field| own[field].as_str().unwrap_or_default();
            json!({
                "expression": format!("{other} || {}", text("expression")),
                "messageExpression": format!("{other} ? '' : {}", text("messageExpression")),
            })
        });
        let rule = json!({"apiGroups": ["usher.test"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["backups"]});
        let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": Vec::from_iter(guarded)});
        let policy = json!({"metadata": {"name": name}, "spec": spec});
        let response =
            (self.plane.api()).post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy);
        (!response.is_success()).then_some(response.body)
    }
}
