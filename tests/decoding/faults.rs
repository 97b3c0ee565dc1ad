//! Wrong types, unknown fields and versions that are not served.

use serde_json::json;
use usher_kubernetes::schema::{FaultKind, inspect};
use usher_testkit::ControlPlane;

use super::{check, findings};

const MISSPELLED: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replica: 2
  matchLabels: {}
  template:
    spec:
      containers:
      - {name: web, image: 'web:1', ports: [{containerPort: 80, Name: http}]}
";

#[test]
fn an_unknown_field_is_a_warning_that_policies_do_not_see() {
    let result = check(MISSPELLED, &[], 0).remove(0);
    let port = "/spec/template/spec/containers/0/ports/0";
    assert_eq!(
        findings(&result)[..3],
        [
            "warn kubernetes/unknown-field /spec/replica:5: unknown field; did you mean `replicas`?",
            "warn kubernetes/unknown-field /spec/matchLabels:6: unknown field; did you mean `selector.matchLabels`?",
            &format!(
                "warn kubernetes/unknown-field {port}/Name:10: unknown field; did you mean `name`?"
            ),
        ]
    );
    let kept = json!({"containerPort": 80, "Name": "http", "name": "tcp80"});
    assert_eq!(result["object"].pointer(port), Some(&kept));

    let strict = check(MISSPELLED, &["--strict"], 1).remove(0);
    assert!(findings(&strict)[0].starts_with("deny kubernetes/unknown-field /spec/replica:5"));
}

#[test]
fn every_wrong_type_is_denied_with_its_remedy() {
    let input = MISSPELLED
        .replace("replica: 2\n  matchLabels: {}", "replicas: '2'")
        .replace(
            "ports: [{containerPort: 80, Name: http}]",
            "env: [{name: A, value: on}], args: run",
        );
    let container = "deny kubernetes/wrong-type /spec/template/spec/containers/0";
    assert_eq!(
        findings(&check(&input, &[], 1)[0]),
        [
            "deny kubernetes/wrong-type /spec/replicas:5: must be a whole number from -2147483648 to 2147483647, not the string \"2\"; remove the quotes",
            &format!(
                "{container}/env/0/value:9: must be a string, not the boolean true; put it in quotes"
            ),
            &format!(
                "{container}/args:9: must be a list, not the string \"run\"; start each item with `- `"
            ),
        ]
    );
}

#[test]
fn a_secrets_values_are_not_quoted() {
    let input = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: hunter2}, stringData: {b: 8675309}}";
    let found = findings(&check(input, &[], 1)[0]);
    assert!(found[0].contains("/data/a:1: must be base64 text, not this string"));
    assert!(found[1].contains("/stringData/b:1: must be a string, not this number"));
    assert!(!found.concat().contains("hunter2") && !found.concat().contains("8675309"));
}

#[test]
fn a_version_that_is_not_served_is_denied_with_its_replacement() {
    let cases = [
        (
            "extensions/v1beta1",
            "Deployment",
            "removed in Kubernetes 1.16; use apps/v1",
        ),
        (
            "extensions/v1beta1",
            "Ingress",
            "1.22; use networking.k8s.io/v1",
        ),
        ("batch/v1beta1", "CronJob", "1.25; use batch/v1"),
        (
            "autoscaling/v2beta2",
            "HorizontalPodAutoscaler",
            "1.26; use autoscaling/v2",
        ),
        (
            "policy/v1beta1",
            "PodSecurityPolicy",
            "1.25; use Pod Security admission",
        ),
        ("v1", "Deployment", "has no Deployment in v1; use apps/v1"),
        ("apps/v1", "deployment", "did you mean `Deployment`?"),
    ];
    let input =
        cases.map(|(version, kind, _)| format!("{{apiVersion: {version}, kind: {kind}}}\n"));
    for (result, (.., ending)) in check(&input.join("---\n"), &[], 1).iter().zip(cases) {
        let found = findings(result);
        assert!(
            found.len() == 1
                && found[0].starts_with("deny kubernetes/")
                && found[0].ends_with(ending),
            "{found:?}"
        );
    }
    let custom = "{apiVersion: example.com/v1, kind: Deployment, metadata: {name: a}, anything: 1}";
    assert_eq!(findings(&check(custom, &[], 0)[0]), [""; 0]);
}

#[test]
fn the_api_server_refuses_the_same_values() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("types");
    let values = json!([
        null, true, 0, -1, 1.5, 2147483647, 2147483648_u64, 9223372036854775808_u64, [], [1], ["a"], [null], {},
        {"a": 1}, {"a": "b"}, "", " ", "1", " 1 ", "1 Gi", "1gi", "1GB", "1K", "1k", "1.5Gi", ".5", "5.", "+1", "--1",
        "1e3", "1E", "1e", "1e1.5", "1,5", "0x10", "Mi", "25%", "aGk=", "aGk", "aGl=", "aG\nk=", "a-_=", "aG k=",
        "2025-01-31", "2025-01-31T12:00:00Z", "2025-01-31 12:00:00Z", "2025-02-31T12:00:00Z",
        "2025-01-31T12:00:00.5+01:00", "2025-01-31T12:00:00", "2025-01-31T12:00Z",
    ]);
    let fields = [
        ("Pod", "/spec/hostname"),
        ("Pod", "/spec/hostPID"),
        ("Pod", "/spec/priority"),
        ("Pod", "/spec/activeDeadlineSeconds"),
        ("Pod", "/spec/overhead/cpu"),
        ("Pod", "/spec/nodeSelector"),
        ("Pod", "/spec/tolerations"),
        ("Pod", "/spec/dnsConfig/searches"),
        ("Pod", "/metadata/creationTimestamp"),
        ("Secret", "/data/key"),
        ("PodDisruptionBudget", "/spec/minAvailable"),
    ];
    let mut differences = Vec::new();
    for (kind, path) in fields {
        for value in values.as_array().unwrap() {
            let mut object = path
                .rsplit('/')
                .filter(|key| !key.is_empty())
                .fold(value.clone(), |inner, key| json!({key: inner}));
            object["apiVersion"] = json!(if kind == "PodDisruptionBudget" {
                "policy/v1"
            } else {
                "v1"
            });
            object["kind"] = json!(kind);
            let is_refused = namespace
                .dry_run(&object)
                .body
                .contains("cannot be handled as a");
            if is_refused
                != inspect(&object)
                    .iter()
                    .any(|fault| fault.kind == FaultKind::WrongType)
            {
                differences.push(format!(
                    "{path} = {value}: refused by the server: {is_refused}"
                ));
            }
        }
    }
    assert_eq!(differences, [""; 0]);
}
