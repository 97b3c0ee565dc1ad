//! AdmissionReviews to send, and the answers to them.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Response, repository};

/// A review recorded from a real API server: `tests/reviews/NAME.json`.
pub fn recorded(name: &str) -> Value {
    let path = repository().join(format!("tests/reviews/{name}.json"));
    let text = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&text).expect("a recorded review is JSON")
}

/// A review that creates `object`, in its own namespace or in `default`.
pub fn create(object: &Value) -> Value {
    let (group, version, resource) = resource_of(object);
    let metadata = &object["metadata"];
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "5c1f0b0e-7d55-4c4e-9a57-0f3d1b6a2c11",
            "kind": {"group": group, "version": version, "kind": object["kind"]},
            "resource": {"group": group, "version": version, "resource": resource},
            "name": metadata["name"].as_str().unwrap_or_default(),
            "namespace": metadata["namespace"].as_str().unwrap_or("default"),
            "operation": "CREATE",
            "userInfo": {"username": "developer", "groups": ["system:authenticated"]},
            "object": object,
            "oldObject": null,
            "dryRun": false,
        },
    })
}

/// A review that replaces `old` with `object`.
pub fn update(old: &Value, object: &Value) -> Value {
    let mut review = create(object);
    review["request"]["operation"] = json!("UPDATE");
    review["request"]["oldObject"] = old.clone();
    review
}

/// An object's group, version and resource, by the usual rules for plurals.
pub(crate) fn resource_of(object: &Value) -> (&str, &str, String) {
    let api_version = object["apiVersion"].as_str().expect("an apiVersion");
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let kind = object["kind"].as_str().expect("a kind").to_lowercase();
    let resource = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    (group, version, resource)
}

/// A webhook's answer, already checked against the admission protocol.
#[derive(Debug)]
pub struct Answer {
    /// Whether the request is allowed.
    pub allowed: bool,
    /// The reason for a denial, or empty.
    pub message: String,
    /// The warnings for the client.
    pub warnings: Vec<String>,
    /// The operations of the JSON Patch, if any.
    pub patch: Vec<Value>,
    /// The request's object with the patch applied.
    pub object: Value,
    /// The AdmissionResponse as it was sent.
    pub response: Value,
}

impl Answer {
    /// Asserts that `reply` answers `review` as an API server requires.
    #[track_caller]
    pub fn new(review: &Value, reply: &Response) -> Self {
        let mut body = reply.success();
        assert_eq!(body["apiVersion"], "admission.k8s.io/v1", "{body}");
        assert_eq!(body["kind"], "AdmissionReview", "{body}");
        let response = body["response"].take();
        assert_eq!(response["uid"], review["request"]["uid"], "{response}");

        let patch = decode_patch(&response);
        let operations: json_patch::Patch =
            serde_json::from_value(json!(patch)).expect("a JSON Patch");
        let mut object = review["request"]["object"].clone();
        if let Err(error) = json_patch::patch(&mut object, &operations) {
            panic!("the patch does not apply: {error}\n{}", json!(patch));
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let warnings = response["warnings"].as_array().into_iter().flatten();
        Self {
            allowed: response["allowed"].as_bool().expect("a verdict"),
            message: text(&response["status"]["message"]),
            warnings: warnings.map(text).collect(),
            patch,
            object,
            response,
        }
    }

    /// Asserts that the request was allowed.
    #[track_caller]
    pub fn expect_allowed(self) -> Self {
        assert!(self.allowed, "denied: {}", self.message);
        self
    }

    /// Asserts that the request was denied, with `reason` in the message.
    #[track_caller]
    pub fn expect_denied(self, reason: &str) -> Self {
        let denied = !self.allowed && self.message.contains(reason);
        assert!(
            denied,
            "expected a denial with {reason:?}: {}",
            self.response
        );
        self
    }
}

#[track_caller]
fn decode_patch(response: &Value) -> Vec<Value> {
    let Some(patch) = response.get("patch") else {
        assert_eq!(response.get("patchType"), None, "a patchType with no patch");
        return Vec::new();
    };
    assert_eq!(response["patchType"], "JSONPatch");
    let bytes = BASE64_STANDARD.decode(patch.as_str().expect("the patch is a string"));
    serde_json::from_slice(&bytes.expect("the patch is base64")).expect("the patch is a JSON list")
}
