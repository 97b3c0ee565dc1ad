//! What Gatekeeper does around a template's code: matching, actions, parameters and the inventory.

use serde_json::{Value, json};

/// A ConstraintTemplate whose one target has these members.
pub fn template(kind: &str, mut target: Value) -> Value {
    target["target"] = "admission.k8s.gatekeeper.sh".into();
    json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": kind.to_lowercase()},
        "spec": {"crd": {"spec": {"names": {"kind": kind}}}, "targets": [target]},
    })
}

/// It is named after its kind, in lower case.
pub fn constraint(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": {"name": kind.to_lowercase()}, "spec": spec})
}
