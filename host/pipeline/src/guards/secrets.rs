//! A Secret's values never reach a policy, even one that judges Secrets.

use std::borrow::Cow;

use serde_json::Value;

use crate::Request;

const IN_A_SECRET: &[&str] = &[
    "/data",
    "/stringData",
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
];

/// The places in the request's object that hold secret values.
pub fn hidden_paths(request: &Request) -> &'static [&'static str] {
    if request.is_core("Secret") {
        IN_A_SECRET
    } else {
        &[]
    }
}

/// An object of the request with each secret value made an empty string. Key names stay.
pub fn redact<'a>(request: &Request, object: &'a Value) -> Cow<'a, Value> {
    blank(hidden_paths(request), object)
}

/// The same for an object that says its own kind.
pub fn without_secret_values(object: &Value) -> Cow<'_, Value> {
    blank(
        if object["kind"] == "Secret" {
            IN_A_SECRET
        } else {
            &[]
        },
        object,
    )
}

fn blank<'a>(paths: &[&str], object: &'a Value) -> Cow<'a, Value> {
    let mut object = Cow::Borrowed(object);
    for path in paths {
        match object.to_mut().pointer_mut(path) {
            Some(Value::Object(values)) => values.values_mut().for_each(|value| *value = "".into()),
            Some(Value::Null) | None => {}
            Some(value) => *value = "".into(),
        }
    }
    object
}
