//! The policies that are measured.

use serde_json::{Value, json};

pub const FIVE_CHECKS_IN_REGO: &str = include_str!("five-checks.rego");

pub const RESTRICTED: &str = "\
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: pod-security}
spec: {module: builtin:pod-security, settings: {level: restricted}}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: images}
spec: {module: builtin:images, settings: {allow: [registry.example.com/]}}
";

/// The checks of `five-checks.rego`, as both Usher and a ValidatingAdmissionPolicy take them.
pub fn cel_rules() -> Value {
    json!({
        "variables": [{
            "name": "containers",
            "expression": "object.spec.containers + object.spec.?initContainers.orValue([])",
        }],
        "validations": [
            {
                "expression": "variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))",
                "message": "a container is privileged",
            },
            {
                "expression": "!object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) \
                    && !object.spec.?hostIPC.orValue(false)",
                "message": "the Pod shares a host namespace",
            },
            {
                "expression": "variables.containers.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true))",
                "message": "a container allows privilege escalation",
            },
            {
                "expression": "variables.containers.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([]))",
                "message": "a container keeps its capabilities",
            },
            {
                "expression": "variables.containers.all(c, c.image.startsWith('registry.example.com/'))",
                "message": "an image is from another registry",
            },
        ],
    })
}

pub fn five_checks_in_cel() -> String {
    let mut settings = cel_rules();
    settings["kinds"] = json!(["Pod"]);
    policy("five-checks", "cel", &settings)
}

/// Policies that each check one label, with settings of their own.
pub fn small_policies(count: usize) -> String {
    let small = |index| {
        let label = json!({"key": "team", "values": ["payments", format!("team-{index}")]});
        let name = format!("label-{index:02}");
        policy(&name, "required-labels", &json!({"labels": [label]}))
    };
    (0..count).map(small).collect()
}

pub fn policy(name: &str, module: &str, settings: &Value) -> String {
    let spec = json!({"module": format!("builtin:{module}"), "settings": settings});
    format!(
        "---\napiVersion: usher.dev/v1alpha1\nkind: Policy\nmetadata: {{name: {name}}}\nspec: {spec}\n"
    )
}

/// A set with nothing to say of a Pod.
pub fn idle() -> String {
    let settings = json!({"kinds": ["ConfigMap"], "validations": [{"expression": "true"}]});
    policy("idle", "cel", &settings)
}
