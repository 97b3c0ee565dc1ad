//! What the API server asks of a Secret's values, which no policy is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};
use usher_contract::pointer;

use crate::schema::{Fault, FaultKind};

const MAX_BYTES: usize = 1 << 20;

/// The faults of a Secret that has its defaults. No message quotes a value.
pub fn faults(secret: &Value, old: Option<&Value>) -> Vec<Fault> {
    let decode = |value: &Value| {
        let text = value.as_str().unwrap_or_default().replace(['\r', '\n'], "");
        BASE64_STANDARD.decode(text).unwrap_or_default()
    };
    let mut faults = Vec::new();
    let mut report = |path: String, message: String| {
        faults.push(Fault::new(FaultKind::SecretValue, path, message))
    };
    let data = &secret["data"];
    let values = data.as_object().into_iter().flat_map(Map::values);
    let bytes: usize = values.map(|it| decode(it).len()).sum();
    if bytes > MAX_BYTES {
        report(
            "/data".into(),
            format!("cut the values from {bytes} bytes to {MAX_BYTES}"),
        );
    }
    let required = match secret["type"].as_str() {
        Some("kubernetes.io/dockercfg") => Some((".dockercfg", true)),
        Some("kubernetes.io/dockerconfigjson") => Some((".dockerconfigjson", true)),
        Some("kubernetes.io/ssh-auth") => Some(("ssh-privatekey", false)),
        _ => None,
    };
    if let Some((key, is_json)) = required
        && let value = decode(&data[key])
        && (value.is_empty()
            || is_json && serde_json::from_slice::<Option<Map<_, _>>>(&value).is_err())
    {
        let wanted = if is_json { "a JSON object" } else { "a key" };
        report(
            pointer::join("/data", key),
            format!("a Secret of this type needs {wanted} under {key}"),
        );
    }
    if old.is_some_and(|old| old["immutable"] == true && old["data"] != *data) {
        report(
            "/data".into(),
            "the Secret is immutable: delete it and create it again".into(),
        );
    }
    faults
}
