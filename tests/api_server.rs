//! What `usher check` knows of the API server: its version, CRDs and LimitRanges.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Output, Scratch};

use crate::support::usher;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: vaults.check.example.com}
spec:
  group: check.example.com
  names: {kind: Vault, plural: vaults}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              keep: {type: integer, default: 7, maximum: 30}
              class: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf, message: it is immutable}]}
";

fn vault(spec: &str) -> String {
    format!(
        "{{apiVersion: check.example.com/v1, kind: Vault, metadata: {{name: a}}, spec: {spec}}}"
    )
}

fn cel(kind: &str, expression: &str) -> String {
    let settings =
        json!({"kinds": [kind], "validations": [{"expression": expression, "message": "no"}]});
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "rule"}, "spec": {"module": "builtin:cel", "settings": settings}}).to_string()
}

/// Each option is given a file with its text.
fn check(input: &str, files: &[(&str, &str)], arguments: &[&str]) -> Output {
    let (scratch, mut command) = (
        Scratch::new(),
        usher().command().args(["check", "-o", "json"]),
    );
    for (option, text) in files {
        command = command
            .arg(format!("--{option}"))
            .arg(scratch.write(option, text));
    }
    command.args(arguments).stdin(input).run()
}

fn said(output: &Output) -> String {
    let report = output.json();
    let findings = report["results"]
        .as_array()
        .expect("results")
        .iter()
        .flat_map(|it| it["findings"].as_array())
        .flatten();
    let line =
        |it: &Value| format!("{} {}: {}", it["action"], it["rule"], it["message"]).replace('"', "");
    Vec::from_iter(findings.map(line)).join("\n")
}

#[test]
fn a_custom_resource_is_pruned_defaulted_and_validated_by_its_crd() {
    let with_crd = |spec| said(&check(&vault(spec), &[("state", CRD)], &[]));
    assert_eq!(with_crd("{keep: 31}"), "deny schema: use at most 30");
    assert_eq!(
        with_crd("{keeep: 31}"),
        "warn unknown-field: unknown field; did you mean `keep`?"
    );
    let rule = cel("check.example.com/Vault", "object.spec == {'keep': 7}");
    check(
        &vault("{other: 1}"),
        &[("state", CRD), ("config", &rule)],
        &[],
    )
    .success();

    let update = |new, old| {
        said(&check(
            &vault(new),
            &[("state", CRD), ("old", &vault(old))],
            &[],
        ))
    };
    assert_eq!(
        update("{class: b}", "{class: a}"),
        "deny validation: it is immutable"
    );
    assert_eq!(update("{keep: 31, class: a}", "{keep: 31}"), "");
    let other_version = vault("{}").replace("/v1", "/v2");
    assert!(
        said(&check(&other_version, &[("state", CRD)], &[])).contains("does not serve v2; use v1")
    );
}

#[test]
fn a_resource_without_its_crd_is_counted() {
    let output = check(&vault("{keep: 31}"), &[], &[]).success();
    assert_eq!(output.json()["withoutCrd"], 1);
    assert!(
        output.stderr.contains("no CRD is at hand for Vault"),
        "{}",
        output.stderr
    );
    let text = usher()
        .command()
        .arg("check")
        .stdin(vault("{}"))
        .run()
        .stdout;
    assert!(text.ends_with("; 1 custom resource had no CRD\n"), "{text}");
}

#[test]
fn a_live_cluster_gives_its_crds() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    plane
        .kubectl()
        .args(["apply", "-f", "-"])
        .stdin(CRD)
        .run()
        .success();
    plane
        .kubectl()
        .args([
            "wait",
            "--for=condition=Established",
            "crd/vaults.check.example.com",
        ])
        .run()
        .success();
    let output = check(
        &vault("{keep: 31}"),
        &[],
        &[
            "--live",
            "--kubeconfig",
            plane.kubeconfig().to_str().unwrap(),
        ],
    );
    assert_eq!(said(&output), "deny schema: use at most 30");
    assert_eq!(output.json()["results"][0]["namespace"], "");
}

#[test]
fn a_secret_is_validated_without_showing_its_values() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}}";
    let output = usher()
        .command()
        .arg("check")
        .stdin(secret)
        .run()
        .expect_code(1);
    assert!(
        output.stdout.contains("needs a JSON object") && !output.stdout.contains("hunter2"),
        "{}",
        output.stdout
    );
}

#[test]
fn rules_on_pods_see_a_limit_range_and_a_bare_namespace() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}";
    let rule = cel(
        "Pod",
        "object.spec.containers[0].resources.requests.cpu == '1' && namespaceObject.metadata.name == 'default'",
    );
    let output = check(pod, &[("state", range), ("config", &rule)], &[]).success();
    assert!(
        said(&output).starts_with("warn unknown-namespace"),
        "{}",
        output.stdout
    );
    assert_eq!(output.json()["results"][0]["patch"], json!([]));
    assert!(
        output.stderr.contains("add --config builtin:default"),
        "{}",
        output.stderr
    );
}

#[test]
fn the_version_chooses_fields_kinds_and_standards() {
    let set = |spec: &str, pod: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: a}}, spec: {{{spec} selector: {{matchLabels: {{app: a}}}}, template: {{metadata: {{labels: {{app: a}}}}, spec: {{{pod} containers: [{{name: a, image: a}}]}}}}}}}}"
        )
    };
    let typed = |version: &str, kind: &str| {
        format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}}}")
    };
    for (input, refusing, accepting, reason) in [
        (
            set("updateStrategy: {type: Recreate},", ""),
            "1.34",
            "1.37",
            "Recreate came in 1.37",
        ),
        (
            set("", "hostnameOverride: b,"),
            "1.33",
            "v1.34.3",
            "it came in 1.34",
        ),
        (
            set(
                "",
                "securityContext: {sysctls: [{name: net.ipv4.tcp_notsent_lowat, value: '1'}]},",
            ),
            "1.36",
            "1.37",
            "only from v1.37",
        ),
        (
            typed("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema"),
            "1.32",
            "1.31",
            "removed in Kubernetes 1.32",
        ),
        (
            typed("networking.k8s.io/v1", "ServiceCIDR"),
            "1.29",
            "1.33",
            "it came in 1.33",
        ),
        (
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {
                "containers": [{"name": "a", "image": "a"}],
                "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
                    {"matchExpressions": [{"key": "a", "operator": "In", "values": ["no label"]}]},
                ]}}},
            }}).to_string(),
            "1.33",
            "1.32",
            "no label",
        ),
        (
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {
                "ports": [{"port": 80}], "trafficDistribution": "Near",
            }}).to_string(),
            "1.31",
            "1.30",
            "set trafficDistribution",
        ),
        (
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {
                "containers": [{"name": "a", "image": "a"}], "resources": {"requests": {"emory": "1"}},
            }}).to_string(),
            "1.34",
            "1.33",
            "not a valid resource",
        ),
    ] {
        let under = |version| said(&check(&input, &[], &["--kubernetes-version", version]));
        assert!(under(refusing).contains(reason), "{}", under(refusing));
        assert_eq!(under(accepting), "");
    }
    check("", &[], &["--kubernetes-version", "1.28"])
        .expect_code(2)
        .failure("from 1.29 to 1.37");
}
