//! What a user is told of another tool's documents.

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch, review};

use crate::support::usher;

const POLICY: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: few}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  validations:
  - expression: object.spec.replicas < 3
";
const BINDING: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: everywhere}
spec:
  policyName: few
  validationActions: [Deny]
";
const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
";

/// Checks an object with a folder of these files.
pub fn check(policies: &[(&str, &str)], object: &str) -> Output {
    let files = Scratch::new();
    for (name, text) in policies {
        files.write(&format!("set/{name}"), text);
    }
    files.write("object.yaml", object);
    let command = usher().command().current_dir(files.path());
    command
        .args(["check", "-ojson", "--config", "set", "object.yaml"])
        .run()
}

fn result(policy: &str, binding: &str, object: &str) -> Value {
    check(
        &[("policy.yaml", policy), ("binding.yaml", binding)],
        object,
    )
    .json()["results"][0]
        .take()
}

#[test]
fn a_finding_has_the_policys_name_and_the_line_that_it_read() {
    let finding = &result(POLICY, BINDING, DEPLOYMENT)["findings"][0];
    let said = ["policy", "action", "line", "message"].map(|key| &finding[key]);
    assert_eq!(
        json!(said),
        json!([
            "few",
            "deny",
            5,
            "failed expression: object.spec.replicas < 3"
        ])
    );
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_file_and_line() {
    let of_secrets = POLICY
        .replace("[apps]", "['']")
        .replace("deployments", "secrets");
    for (policy, binding, reason) in [
        (
            POLICY.replace("< 3", "< tree"),
            BINDING.into(),
            "policy.yaml:9: ValidatingAdmissionPolicy \"few\": spec.validations[0].expression: line 1, column 24: unknown variable `tree`",
        ),
        (
            POLICY.replace("validations", "validation"),
            BINDING.into(),
            "policy.yaml:8: ValidatingAdmissionPolicy \"few\": spec.validation: unknown field",
        ),
        (
            POLICY.replace("deployments", "Deployment"),
            BINDING.into(),
            "policy.yaml:7: ValidatingAdmissionPolicy \"few\": spec.matchConstraints.resourceRules[0].resources",
        ),
        (
            POLICY.replace("/v1\n", "/v2\n"),
            BINDING.into(),
            "policy.yaml:1: ValidatingAdmissionPolicy \"few\": apiVersion: v2 is not known",
        ),
        (
            POLICY.into(),
            BINDING.replace("Deny", "deny"),
            "binding.yaml:6: ValidatingAdmissionPolicyBinding \"everywhere\": spec.validationActions[0]: unknown variant `deny`",
        ),
        (
            POLICY.into(),
            BINDING.replace("few", "many"),
            "binding.yaml:5: ValidatingAdmissionPolicyBinding \"everywhere\": spec.policyName: the set has no such policy",
        ),
        (
            POLICY.into(),
            POLICY.into(),
            "an earlier one has the same name, at set/binding.yaml:1",
        ),
        (
            POLICY.into(),
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}".into(),
            "such as parameters, with --state",
        ),
        (
            of_secrets.replace("object.spec.replicas < 3", "size(object.data.key) > 8"),
            BINDING.into(),
            "it reads a Secret's values",
        ),
        (
            POLICY.replace(
                "object.spec.replicas",
                "size(object.metadata.managedFields)",
            ),
            BINDING.into(),
            "it reads metadata.managedFields",
        ),
    ] {
        check(
            &[("policy.yaml", &policy), ("binding.yaml", &binding)],
            DEPLOYMENT,
        )
        .expect_code(2)
        .failure(reason);
    }
}

#[test]
fn a_policy_that_cannot_fire_is_warned_of() {
    let misspelt = POLICY.replace("replicas", "replica");
    let stderr = check(&[("policy.yaml", &misspelt)], DEPLOYMENT)
        .success()
        .stderr;
    for warning in [
        "policy.yaml:1: policy few: it has no binding",
        "policy.yaml:9: policy few: rule validation-0 reads spec.replica",
    ] {
        assert!(stderr.contains(warning), "{stderr}");
    }
}

#[test]
fn what_was_not_at_hand_is_named() {
    let with_params = POLICY.replace(
        "spec:\n",
        "spec:\n  paramKind: {apiVersion: v1, kind: ConfigMap}\n",
    );
    let ignoring = POLICY
        .replace("spec:\n", "spec:\n  failurePolicy: Ignore\n")
        .replace("replicas", "paused");
    let of_anything = POLICY
        .replace("[apps]", "['*']")
        .replace("deployments", "'*'")
        .replace("object.spec.replicas", "size(object.data.key)");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: bG9uZw==}}";
    for (policy, more, object, expected, reason) in [
        (
            &*with_params,
            "paramRef: {name: limits}",
            DEPLOYMENT,
            ["policy-error", "deny"],
            "a ConfigMap limits: not at hand",
        ),
        (
            POLICY,
            "matchResources: {namespaceSelector: {matchLabels: {a: b}}}",
            DEPLOYMENT,
            ["unknown-namespace", "warn"],
            "--state",
        ),
        (
            &ignoring,
            "",
            DEPLOYMENT,
            ["policy-error", "audit"],
            "no such key: paused",
        ),
        (
            &of_anything,
            "",
            secret,
            ["policy-error", "deny"],
            "a Secret's values",
        ),
    ] {
        let finding = &result(policy, &format!("{BINDING}  {more}\n"), object)["findings"][0];
        assert_eq!(
            [&finding["rule"], &finding["action"]],
            expected,
            "{finding}"
        );
        assert!(
            super::text(&finding["message"]).contains(reason),
            "{finding}"
        );
    }
}

#[test]
fn a_custom_resource_is_matched_without_its_crd() {
    let policy = POLICY
        .replace("[apps]", "[net.example]")
        .replace("deployments", "ip-pools");
    let pool = DEPLOYMENT
        .replace("apps/", "net.example/")
        .replace("Deployment", "IPPool");
    assert_eq!(result(&policy, BINDING, &pool)["allowed"], false);
}

#[test]
fn audit_annotations_reach_the_report_and_the_api_server() {
    let policy = format!(
        "{POLICY}  auditAnnotations: [{{key: count, valueExpression: string(object.spec.replicas)}}]\n"
    );
    let binding = BINDING.replace("Deny", "Audit");
    assert_eq!(
        result(&policy, &binding, DEPLOYMENT)["auditAnnotations"],
        json!({"few/count": "3"})
    );

    let server = usher()
        .serve()
        .config(&format!("{policy}---\n{binding}"))
        .start();
    let answer = server.validate(&review::create(&super::documents(DEPLOYMENT)[0]));
    let annotations = &answer.response["auditAnnotations"];
    assert_eq!(annotations["annotations"], r#"{"few/count":"3"}"#);
    assert!(
        super::text(&annotations["audited"]).starts_with("few/validation-0"),
        "{annotations}"
    );
}

#[test]
fn check_knows_a_crds_own_plural_and_a_generated_name() {
    let policy = |expression: &str| {
        let rule = json!({"apiGroups": ["a.example"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["indices"]});
        let document = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "p"}, "spec": spec});
        super::stream(&[
            document(
                "ValidatingAdmissionPolicy",
                json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}),
            ),
            document(
                "ValidatingAdmissionPolicyBinding",
                json!({"policyName": "p", "validationActions": ["Deny"]}),
            ),
        ])
    };
    let objects = "{apiVersion: a.example/v1, kind: Index, metadata: {generateName: a-}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: indices.a.example}, spec: {group: a.example, scope: Namespaced,
  names: {kind: Index, plural: indices}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let report = check(&[("set.yaml", &policy("false"))], objects)
        .expect_code(1)
        .json();
    assert_eq!(report["results"][0]["findings"][0]["rule"], "validation-0");
    let generated =
        policy("request.name == object.metadata.name && object.metadata.generation == 1");
    check(&[("set.yaml", &generated)], objects).success();
}
