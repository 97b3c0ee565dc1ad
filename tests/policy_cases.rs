//! Runs every `policies/*/tests/*.yaml` through `usher test`.

use serde_json::{Value, json};
use usher_pipeline::Pipeline;
use usher_testkit::repository;

use crate::in_process::load;
use crate::support::usher;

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
    let failures: Vec<_> = (usher_bundled::MODULES.iter())
        .map(|(name, _)| {
            let cases = repository().join("policies").join(name).join("tests");
            let module = format!("builtin:{name}");
            let command = usher().command().args(["test", "--module", &module]);
            command.arg(cases).run()
        })
        .filter(|output| output.code != 0)
        .map(|output| output.to_string())
        .collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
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
