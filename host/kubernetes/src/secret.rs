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
    let is_not_a_map = |bytes: &[u8]| serde_json::from_slice::<Option<Map<_, _>>>(bytes).is_err();
    let required: Option<(&str, fn(&[u8]) -> bool, &str)> = match secret["type"].as_str() {
        Some("kubernetes.io/dockercfg") => Some((".dockercfg", is_not_a_map, "a JSON object")),
        Some("kubernetes.io/dockerconfigjson") => {
            Some((".dockerconfigjson", is_not_a_map, "a JSON object"))
        }
        Some("kubernetes.io/ssh-auth") => Some(("ssh-privatekey", <[u8]>::is_empty, "a key")),
        _ => None,
    };
    if let Some((key, is_wrong, wanted)) = required
        && is_wrong(&decode(&data[key]))
    {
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
