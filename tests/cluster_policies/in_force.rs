//! What each command runs: the configured set, Policy objects, and `--config` over them.

use serde_json::json;
use usher_testkit::{ControlPlane, Registry, Scratch, eventually, guest};

use super::*;

#[test]
fn every_command_runs_what_is_installed() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    if install(&plane, "platform", "gate", "policies.node-pin=null").is_none() {
        return;
    }
    let shop = plane.namespace("shop");
    let web = deployment(shop.name(), 3);
    plane.create(&web);
    plane.create(&deployment("kube-system", 3));
    apply(&plane, &max_replicas("small", 2));

    without_the_flag_stderr_names_it(&plane, &web);
    objects_add_to_the_configured_set(&plane, &web);
    one_file_previews_one_rule(&plane);
    the_api_servers_own_validation_is_kept(&plane);
    namespaces_that_are_left_out_are_named(&plane, shop.name());
    workload_kinds_count(&plane, shop.name());
    admission_policies_run_too(&plane);

    install(&plane, "platform", "gate", "watchPolicies=false");
    let output = run(&plane, "audit --cluster-policies -ojson").success();
    expect_stderr(&output, "platform/gate-usher runs without --watch-policies");
    assert_eq!(*listed(&output.json(), "small"), Value::Null);
}

fn without_the_flag_stderr_names_it(plane: &ControlPlane, web: &Value) {
    let id = format!(
        "workloads deploy:{}:web",
        web["metadata"]["namespace"].as_str().expect("a name")
    );
    for line in ["audit", "workloads", &id, "check --live", "drift -"] {
        let command = || command(plane.kubeconfig(), &format!("{line} -ojson"));
        let hint = "(1 Policy object, the configured set of platform/gate-usher); --cluster-policies runs them";
        // The command does not wait for a busy API server to say what it has.
        eventually(&format!("the note of {line}"), || {
            let output = command().stdin(web.to_string()).run().success();
            assert_eq!(
                listed(&output.json(), "node-pin")["source"],
                "builtin:default"
            );
            output.stderr.contains(hint)
        });
    }
}

fn objects_add_to_the_configured_set(plane: &ControlPlane, web: &Value) {
    let namespace = web["metadata"]["namespace"].as_str().expect("a name");
    let too_many = ["small: at most 2 replicas"];
    let audit = run(plane, "audit --cluster-policies -ojson")
        .expect_code(1)
        .json();
    assert_eq!(denials(&audit["findings"]), too_many);
    assert_eq!(listed(&audit, "small")["source"], "Policy object");
    assert_eq!(
        listed(&audit, "selector")["source"],
        "ConfigMap platform/gate-usher"
    );
    assert_eq!(*listed(&audit, "node-pin"), Value::Null);
    assert_eq!(audit["partial"], false);

    let shown = run(
        plane,
        &format!("workloads deploy:{namespace}:web --cluster-policies -ojson"),
    );
    assert_eq!(denials(&shown.success().json()["findings"]), too_many);
    let checked = check(plane.kubeconfig(), namespace, web)
        .expect_code(1)
        .json();
    assert_eq!(denials(&checked["results"][0]["findings"]), too_many);

    let strict = json!({"module": "builtin:pod-security", "settings": {"level": "restricted"}});
    apply(plane, &policy("pod-security", strict));
    let audit = run(plane, "audit --cluster-policies").expect_code(1).stdout;
    let sources =
        "8 policies: 2 from Policy objects, 6 from ConfigMap platform/gate-usher; 3 validators ran";
    assert!(
        audit.contains("deny    pod-security/") && audit.contains(sources),
        "{audit}"
    );
    plane
        .api()
        .delete(&format!("{POLICIES}/pod-security"))
        .success();
}

fn one_file_previews_one_rule(plane: &ControlPlane) {
    let files = Scratch::new();
    let with = |line, most| {
        let file = files.write("rule.yaml", max_replicas("small", most).to_string());
        command(plane.kubeconfig(), line)
            .arg("--config")
            .arg(file)
            .run()
    };
    let relaxed = with("audit --cluster-policies -ojson", 5).success().json();
    let source = listed(&relaxed, "small")["source"]
        .as_str()
        .expect("a source");
    assert!(source.ends_with("rule.yaml"), "{relaxed}");
    assert_eq!(listed(&relaxed, "references")["ran"], true);

    let preview = with("audit --cluster-policies --baseline -ojson", 5)
        .success()
        .json();
    let changes = preview["changes"].as_array().expect("changes");
    assert!(
        changes.len() == 1 && changes[0]["change"] == "allowed",
        "{preview}"
    );
    assert_eq!(
        listed(&preview["baseline"], "small")["source"],
        "Policy object"
    );
}

fn the_api_servers_own_validation_is_kept(plane: &ControlPlane) {
    let mut invalid = deployment("kube-system", 9);
    invalid["spec"]["template"]["spec"]["containers"][0]["ports"][0]["protocol"] = "tcp".into();
    let checked = check(plane.kubeconfig(), "default", &invalid)
        .expect_code(1)
        .json();
    let result = &checked["results"][0];
    assert_eq!(
        denials(&result["findings"]),
        ["workload-spec: use TCP, UDP or SCTP"]
    );
    assert_eq!(
        result["patch"],
        json!([]),
        "nothing is defaulted in kube-system"
    );
    assert_eq!(checked["standIns"], json!(["workload-spec"]));
}

fn namespaces_that_are_left_out_are_named(plane: &ControlPlane, shop: &str) {
    let system = run(plane, "audit --cluster-policies -n kube-system").success();
    expect_stderr(&system, "which the webhooks leave out: kube-system");
    assert!(system.stdout.ends_with(": none judged\n"), "{system}");
    let shown = run(plane, "workloads deploy:kube-system:web --cluster-policies").success();
    assert!(shown.stdout.contains("Findings: not judged"), "{shown}");

    install(plane, "platform", "gate", "webhook.optIn=true");
    let labels = json!({"usher.dev/admission": "enabled"});
    let keen = plane.labelled_namespace("keen", &labels);
    plane.create(&deployment(keen.name(), 3));
    let output = run(plane, "audit --cluster-policies -ojson").expect_code(1);
    expect_stderr(
        &output,
        &format!("leave out: kube-system, platform, {shop}"),
    );
    let audit = output.json();
    assert_eq!(denials(&audit["findings"]).len(), 1, "{audit}");
    assert_eq!(
        (&audit["summary"][0]["namespace"], &audit["uncovered"]),
        (&keen.name().into(), &3.into())
    );

    // A manifest that opts its namespace in is judged as it will be once it is applied.
    let web = deployment(shop, 3);
    check(plane.kubeconfig(), shop, &web).success();
    let opting_in = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": shop, "labels": labels}});
    let both = json!({"apiVersion": "v1", "kind": "List", "items": [web, opting_in]});
    let checked = check(plane.kubeconfig(), shop, &both).expect_code(1).json();
    assert_eq!(
        denials(&checked["results"][0]["findings"]),
        ["small: at most 2 replicas"]
    );
    install(plane, "platform", "gate", "webhook.optIn=false");
}

fn workload_kinds_count(plane: &ControlPlane, shop: &str) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    apply(
        plane,
        &json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "rollouts.example.com"},
            "spec": {
                "group": "example.com", "scope": "Namespaced", "names": {"kind": "Rollout", "plural": "rollouts"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }),
    );
    apply(
        plane,
        &json!({
            "apiVersion": "usher.dev/v1alpha1", "kind": "WorkloadKind", "metadata": {"name": "rollouts"},
            "spec": {"group": "example.com", "kind": "Rollout", "podTemplate": "spec.template"},
        }),
    );
    let mut rollout = deployment(shop, 1);
    (rollout["apiVersion"], rollout["kind"]) = ("example.com/v1".into(), "Rollout".into());
    rollout["spec"]["template"]["spec"]["hostNetwork"] = true.into();
    let rollouts = format!("/apis/example.com/v1/namespaces/{shop}/rollouts");
    eventually("the Rollout", || {
        plane.api().post(&rollouts, &rollout).is_success()
    });

    let id = format!("rollout:{shop}:web");
    assert!(
        run(plane, "workloads --cluster-policies")
            .success()
            .stdout
            .contains(&id)
    );
    assert!(!run(plane, "workloads").success().stdout.contains(&id));
    let shown = run(plane, &format!("workloads {id} --cluster-policies")).success();
    assert!(
        shown.stdout.contains("pod-security/host-namespaces"),
        "{shown}"
    );
}

fn admission_policies_run_too(plane: &ControlPlane) {
    let document = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "native"}, "spec": spec});
    let policy = |message: &str| {
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["limitranges"]});
        let validation = json!({"expression": "false", "message": message});
        document(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]}),
        )
    };
    apply(plane, &policy("as it is"));
    apply(
        plane,
        &document(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": "native", "validationActions": ["Deny"]}),
        ),
    );
    let files = Scratch::new();
    let object = files.write(
        "range.yaml",
        "{apiVersion: v1, kind: LimitRange, metadata: {name: a}}",
    );
    let changed = files.write("changed.json", policy("as it would be").to_string());
    // The webhooks leave out kube-system, and the API server's own policies do not.
    let check = |more: &str| {
        run(
            plane,
            &format!("check --live -n kube-system {}{more}", object.display()),
        )
    };
    expect_stderr(&check("").success(), "1 ValidatingAdmissionPolicy");
    for (more, message) in [
        (String::new(), "as it is"),
        (format!(" --config {}", changed.display()), "as it would be"),
    ] {
        let checked = check(&format!(" --cluster-policies -ojson{more}"))
            .expect_code(1)
            .json();
        assert_eq!(
            denials(&checked["results"][0]["findings"]),
            [format!("native: {message}")]
        );
    }
}

#[test]
fn modules_come_from_config_maps_and_registries_and_never_from_this_machine() {
    let (Some(plane), Some(registry)) = (ControlPlane::private().start(), Registry::plain()) else {
        return;
    };
    let files = Scratch::new();
    let module = files.write("policy.wasm", guest("rogue-validator"));
    if install(&plane, "platform", "usher", "annotate=true").is_none() {
        return;
    }
    store_module(&plane, "platform");
    let push = usher()
        .command()
        .arg("push")
        .arg(&module)
        .arg(registry.reference("rules:1"));
    let pushed = push.run().success().stdout;
    apply(
        &plane,
        &always_denies(
            "kept",
            "configmap://modules/policy.wasm",
            "from a ConfigMap",
        ),
    );
    apply(
        &plane,
        &always_denies("pulled", pushed.trim(), "from a registry"),
    );
    let web = deployment("default", 1);
    let checked = check(plane.kubeconfig(), "default", &web)
        .expect_code(1)
        .json();
    let found = denials(&checked["results"][0]["findings"]);
    assert_eq!(found, ["kept: from a ConfigMap", "pulled: from a registry"]);

    let changed = always_denies("kept", "configmap://modules/policy.wasm", "changed");
    let preview = command(
        plane.kubeconfig(),
        "check --live --cluster-policies --config",
    );
    let preview = preview.arg(files.write("kept.yaml", changed.to_string()));
    let preview = preview.stdin(web.to_string()).run().expect_code(1).stdout;
    assert!(
        preview.contains("    changed\n") && !preview.contains("from a ConfigMap"),
        "{preview}"
    );

    // The path exists here, but in the configured set it means a file in Usher's Pods.
    let values = format!("policies.mounted.module={}", module.display());
    install(&plane, "platform", "usher", &values);
    apply(
        &plane,
        &always_denies("pulled", &registry.reference("absent:1"), ""),
    );
    let output = check(plane.kubeconfig(), "default", &web).expect_code(2);
    expect_stderr(&output, "is a file in Usher's Pods");
    expect_stderr(
        &output,
        "policy pulled did not run, though the cluster may run it",
    );
    let checked = output.json();
    assert_eq!(listed(&checked, "mounted")["version"], "unavailable");
    assert_eq!(
        denials(&checked["results"][0]["findings"]),
        ["kept: from a ConfigMap"]
    );
}
