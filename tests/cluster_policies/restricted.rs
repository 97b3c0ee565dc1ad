//! A user from whom RBAC hides part of an installation.

use serde_json::json;
use usher_testkit::ControlPlane;

use super::*;

#[test]
fn what_rbac_hides_is_named_and_never_reads_as_no_findings() {
    let plane = ControlPlane::private().user("reader-token", "reader", &[]);
    let Some(plane) = plane.start() else {
        return;
    };
    if install(&plane, "platform", "usher", "annotate=true").is_none() {
        return;
    }
    let web = deployment("default", 1);
    plane.create(&web);
    store_module(&plane, "platform");
    apply(
        &plane,
        &always_denies(
            "kept",
            "configmap://modules/policy.wasm",
            "from a ConfigMap",
        ),
    );
    let kubeconfig = plane.kubeconfig_with_token("reader-token");
    let audit = |more: &str| command(&kubeconfig, &format!("audit -n default{more}")).run();
    let grant = |name: &str, rule: &str, path: &str| {
        let role = format!("create clusterrole {name} {rule}");
        let binding =
            format!("create clusterrolebinding {name} --clusterrole {name} --user reader");
        for line in [role, binding] {
            plane.kubectl().args(line.split(' ')).run().success();
        }
        eventually(name, || plane.api_with_token("reader-token").is_ok(path));
    };
    let workloads =
        "pods,replicationcontrollers,deployments,replicasets,daemonsets,statefulsets,jobs,cronjobs";
    grant(
        "workloads",
        &format!("--verb list --resource {workloads}"),
        "/api/v1/pods",
    );

    let plain = audit("").success();
    assert!(
        !plain.stderr.contains("error") && !plain.stderr.contains("Policy"),
        "{plain}"
    );
    let blind = audit(" --cluster-policies")
        .expect_code(2)
        .failure("name it with --installation");
    expect_stderr(&blind, "cannot list usher.dev/Policy: forbidden");

    let group = "/apis/admissionregistration.k8s.io/v1";
    let webhooks =
        "--verb get,list --resource validatingwebhookconfigurations,mutatingwebhookconfigurations";
    grant(
        "webhooks",
        webhooks,
        &format!("{group}/validatingwebhookconfigurations"),
    );
    let set = "--verb get --resource configmaps --resource-name usher";
    grant("set", set, "/api/v1/namespaces/platform/configmaps/usher");
    let output = audit(" --cluster-policies").expect_code(2);
    expect_stderr(&output, "the cluster's Policy objects did not run");
    assert!(!output.stdout.contains("no findings"), "{output}");
    assert!(
        output
            .stdout
            .contains("8 policies, from ConfigMap platform/usher"),
        "{output}"
    );
    assert_eq!(audit(" --cluster-policies -ojson").json()["partial"], true);
    let shown = command(
        &kubeconfig,
        "workloads deploy:default:web --cluster-policies",
    )
    .run();
    assert!(shown.stdout.contains("Findings: unknown"), "{shown}");

    let objects = "--verb list --resource policies.usher.dev,workloadkinds.usher.dev";
    grant("objects", objects, POLICIES);
    let output = check(&kubeconfig, "default", &web).expect_code(2);
    expect_stderr(
        &output,
        "policy kept did not run, though the cluster may run it",
    );
    expect_stderr(&output, "cannot read the Deployment platform/usher");
    expect_stderr(
        &output,
        "any ValidatingAdmissionPolicies that the cluster has did not run",
    );
    let checked = output.json();
    assert_eq!(listed(&checked, "kept")["ran"], false);
    assert_eq!(
        checked["results"][0]["allowed"],
        json!(true),
        "no placeholder denies in its name"
    );

    let admission =
        "--verb list --resource validatingadmissionpolicies,validatingadmissionpolicybindings";
    grant(
        "admission",
        admission,
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
    );
    let modules = "--verb get --resource configmaps --resource-name modules";
    grant(
        "modules",
        modules,
        "/api/v1/namespaces/platform/configmaps/modules",
    );
    let whole = audit(" --cluster-policies -ojson").expect_code(1);
    assert_eq!(
        denials(&whole.json()["findings"]),
        ["kept: from a ConfigMap"]
    );
    // It may not list MutatingAdmissionPolicies, which this cluster does not serve.
    assert!(!whole.stderr.contains("did not run"), "{whole}");
}
