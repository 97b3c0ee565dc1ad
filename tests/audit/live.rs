//! Audits of a cluster whose controllers make the Pods.

use std::path::Path;

use serde_json::{Value, json};
use usher_testkit::{Namespace, Output, Scratch, eventually};

use super::{PRIVILEGED, lines, policy, privileged};
use crate::e2e::fixtures::{namespace, pod_of, with_selector};
use crate::support::usher;

fn audit(namespace: &Namespace, kubeconfig: &Path, configs: &[&str]) -> Output {
    let files = Scratch::new();
    let mut command = (usher().command()).args(["audit", "-o", "json", "-n", namespace.name()]);
    for (flag, text) in ["--config", "--baseline"].into_iter().zip(configs) {
        command = command.arg(flag).arg(files.write(&flag[2..], text));
    }
    command.arg("--kubeconfig").arg(kubeconfig).run()
}

#[test]
fn a_forbidden_kind_gives_a_result_that_says_it_is_partial() {
    let Some(namespace) = namespace("audit") else {
        return;
    };
    let mut web = privileged("web", 3);
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
        json!([{"configMapRef": {"name": "absent"}}]);
    namespace.create(&web);
    eventually("three Pods", || namespace.list("v1", "Pod").len() == 3);
    let config = policy("pod-security", "") + &policy("references", "mode: warn");
    let rows = |result: &Value| lines(&result["findings"], &["/policy", "/action", "/pods"]);

    let whole = audit(&namespace, namespace.plane().kubeconfig(), &[&config]);
    let whole = whole.expect_code(1).json();
    assert_eq!(rows(&whole), ["pod-security deny 3", "references warn 3"]);
    assert_eq!(whole["findings"][0]["path"], PRIVILEGED);
    assert_eq!(whole["partial"], false);

    let rbac = "rbac.authorization.k8s.io";
    namespace.create(&json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "Role", "metadata": {"name": "reader"},
        "rules": [{"apiGroups": ["apps", "batch"], "resources": ["*"], "verbs": ["list"]}],
    }));
    namespace.create(&json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "RoleBinding", "metadata": {"name": "reader"},
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": namespace.name()}],
    }));
    let (plane, token) = (namespace.plane(), namespace.token("default"));
    let reader = plane.api_with_token(&token);
    eventually("the Role", || reader.is_ok(&namespace.collection(&web)));

    let output = audit(&namespace, &plane.kubeconfig_with_token(&token), &[&config]);
    let output = output.expect_code(1);
    assert!(output.stderr.contains("cannot list Pod"), "{output}");
    let part = output.json();
    assert_eq!(part["partial"], true);
    assert!(lines(&part["gaps"], &["/kind"]).contains(&"ConfigMap".to_owned()));
    // A ConfigMap that cannot be listed is not said to be missing.
    let missing = &whole["findings"][1]["message"];
    let mut messages = part["findings"].as_array().into_iter().flatten();
    assert!(messages.all(|row| row["message"] != *missing), "{part}");
    assert_eq!(rows(&part)[0], "pod-security deny 0");
}

#[test]
fn a_preview_foretells_which_pod_is_not_replaced() {
    let Some(namespace) = namespace("preview") else {
        return;
    };
    let (web, sound) = (privileged("web", 1), with_selector("Deployment", "sound"));
    namespace.create(&web);
    namespace.create(&sound);
    let (pod, plane) = (pod_of(&namespace, &web), namespace.plane());
    let new = policy("pod-security", "match: {kinds: [Pod]}") + &policy("pull-secrets", "");
    let old = policy("pod-security", "mode: warn");

    let result = audit(&namespace, plane.kubeconfig(), &[&new, &old]);
    let changes = &result.expect_code(1).json()["changes"];
    assert_eq!(
        lines(changes, &["/name", "/change", "/findings/0/path"]),
        [
            "sound defaulted -".to_owned(),
            format!("web restart-fails {PRIVILEGED}"),
            "web defaulted -".to_owned()
        ]
    );
    let fields = changes[0]["fields"].to_string();
    assert!(fields.contains(r#"[{"name":"registry"}]"#), "{fields}");

    let server = usher().serve().config(&new).kubeconfig(plane.kubeconfig());
    let server = server.start();
    let _webhook = namespace.webhook(&server).register();
    plane.api().delete(&namespace.path(&pod)).success();
    eventually("the ReplicaSet to be refused a Pod", || {
        let sets = namespace.list("apps/v1", "ReplicaSet");
        (sets.iter()).any(|set| (set["status"].to_string()).contains("pod-security/privileged"))
    });
}
