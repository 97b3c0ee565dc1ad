//! Custom kinds that a `WorkloadKind` declares.

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch, repository, review};

use crate::host::{self, stream, with};
use crate::support::usher;

fn declaration(group: &str, kind: &str, template: &str) -> Value {
    let spec =
        json!({"group": group, "kind": kind, "podTemplate": template, "controllers": ["operator"]});
    let name = kind.to_lowercase().replace('*', "any");
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "WorkloadKind", "metadata": {"name": name}, "spec": spec})
}

fn rollouts() -> Value {
    declaration("argoproj.io", "Rollout", "spec.template")
}

fn policy(module: &str, mut spec: Value) -> Value {
    spec["module"] = format!("builtin:{module}").into();
    spec["limits"] = json!({"timeout": "9s"});
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": module}, "spec": spec})
}

/// An object with a privileged container in the template at this JSON Pointer.
fn privileged(api_version: &str, kind: &str, template: &str) -> Value {
    let container = json!({
        "name": "app", "image": "app:1", "ports": [{"containerPort": 80}],
        "securityContext": {"privileged": true},
    });
    let nest = |inner, field: &str| json!({field: inner});
    let fields = template.rsplit('/').filter(|it| !it.is_empty());
    let mut object = fields.fold(json!({"spec": {"containers": [container]}}), nest);
    object["apiVersion"] = api_version.into();
    object["kind"] = kind.into();
    object["metadata"] = json!({"name": "web", "uid": "web"});
    object
}

fn rollout() -> Value {
    privileged("argoproj.io/v1alpha1", "Rollout", "/spec/template")
}

/// The ReplicaSet or Pod that a controller makes of an owner's `spec.template`.
fn child(owner: &Value, kind: &str) -> Value {
    let template = &owner["spec"]["template"];
    let (api_version, spec) = match kind {
        "Pod" => ("v1", template["spec"].clone()),
        _ => ("apps/v1", json!({"template": template})),
    };
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    });
    let name = format!("web-{}", kind.to_lowercase());
    let metadata = json!({"name": name, "uid": name, "ownerReferences": [reference]});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// Runs a command beside `set.yaml` and `objects.yaml`.
fn run(line: &str, set: &[Value], objects: &[Value]) -> Output {
    let files = Scratch::new();
    files.write("set.yaml", stream(set));
    files.write("objects.yaml", stream(objects));
    let command = usher().command().current_dir(files.path());
    command.args(line.split(' ')).run()
}

const CHECK: &str = "check objects.yaml --config set.yaml -o json";

#[test]
fn each_shipped_kind_is_judged_once_it_is_declared() {
    let kinds = [
        ("argoproj.io/v1alpha1", "Rollout", "/spec/template"),
        ("serving.knative.dev/v1", "Service", "/spec/template"),
        ("serving.knative.dev/v1", "Configuration", "/spec/template"),
        ("serving.knative.dev/v1", "Revision", ""),
        ("apps.openshift.io/v1", "DeploymentConfig", "/spec/template"),
        ("apps.kruise.io/v1alpha1", "CloneSet", "/spec/template"),
        ("apps.kruise.io/v1beta1", "StatefulSet", "/spec/template"),
        ("apps.kruise.io/v1alpha1", "DaemonSet", "/spec/template"),
        ("apps.kruise.io/v1alpha1", "BroadcastJob", "/spec/template"),
        (
            "keda.sh/v1alpha1",
            "ScaledJob",
            "/spec/jobTargetRef/template",
        ),
    ];
    let objects = kinds.map(|(version, kind, template)| privileged(version, kind, template));
    let set = [policy("pod-security", json!({}))];
    run(CHECK, &set, &objects).success();

    let shipped = repository().join("deploy/workload-kinds");
    let files = Scratch::new();
    let check = usher().command().args(["check", "-", "-o", "json"]);
    let check = check.arg("--config").arg(shipped);
    let check = check
        .arg("--config")
        .arg(files.write("set.yaml", stream(&set)));
    let report = check.stdin(stream(&objects)).run().expect_code(1).json();
    for (at, (_, kind, template)) in kinds.into_iter().enumerate() {
        let path = format!("{template}/spec/containers/0/securityContext/privileged");
        assert_eq!(report["results"][at]["findings"][0]["path"], path, "{kind}");
    }
}

#[test]
fn a_rule_applies_whatever_it_reads_unless_there_is_no_template() {
    let rule =
        |validation: Value| policy("cel", json!({"settings": {"validations": [validation]}}));
    let blind = rule(json!({"expression": "false", "fieldPath": "podSpec.hostPID"}));
    let report = run(CHECK, &[rollouts(), blind], &[rollout()]).expect_code(1);
    let path = &report.json()["results"][0]["findings"][0]["path"];
    assert_eq!(path, "/spec/template/spec/hostPID");

    let set = [
        rollouts(),
        rule(json!({"expression": "has(podSpec.hostPID)"})),
    ];
    run(CHECK, &set, &[rollout()]).expect_code(1);
    let referring = with(&rollout(), "/spec", json!({"workloadRef": {"name": "web"}}));
    run(CHECK, &set, &[referring]).success();
}

#[test]
fn an_object_that_is_its_own_template_gets_each_finding_once() {
    let labels = policy(
        "required-labels",
        json!({"settings": {"labels": [{"key": "team"}]}}),
    );
    let set = [declaration("a.io", "Revision", "."), labels];
    let report = run(CHECK, &set, &[privileged("a.io/v1", "Revision", "")]);
    let findings = &report.expect_code(1).json()["results"][0]["findings"];
    assert_eq!(findings[0]["rule"], "missing-label");
    assert!(findings[1].is_null(), "{findings}");
}

#[test]
fn a_mutator_touches_only_a_kind_that_its_policy_names() {
    let patch = |spec| {
        let report = run(
            CHECK,
            &[rollouts(), policy("port-names", spec)],
            &[rollout()],
        );
        report.success().json()["results"][0]["patch"].clone()
    };
    assert_eq!(patch(json!({})), json!([]));
    assert_eq!(patch(json!({"match": {"kinds": ["*"]}})), json!([]));
    let named = patch(json!({"match": {"kinds": ["argoproj.io/Rollout"]}}));
    assert_eq!(
        named[0]["path"],
        "/spec/template/spec/containers/0/ports/0/name"
    );
}

#[test]
fn a_module_that_does_not_ask_for_custom_kinds_is_not_sent_them() {
    let failing = |needs| {
        let spec = json!({"settings": {"always": [["no such step"]]}});
        let guest = host::policy("guest", "rogue-validator", needs, spec);
        host::serve(&[rollouts(), guest]).validate(&review::create(&rollout()))
    };
    let released = json!({"kinds": ["Pod", "apps/Deployment"], "reads": ["template:/spec"]});
    failing(released.clone()).expect_allowed();
    failing(with(&released, "/customWorkloads", json!(true))).expect_denied("guest/policy-error");
}

#[test]
fn audit_and_workloads_fold_what_it_made_into_it() {
    let set = child(&rollout(), "ReplicaSet");
    let objects = [rollout(), child(&set, "Pod"), set];
    let config = [rollouts(), policy("pod-security", json!({}))];
    let on = |command: &str| {
        let line = format!("{command} --state objects.yaml --config set.yaml -o json");
        run(&line, &config, &objects)
    };
    let audit = on("audit").expect_code(1).json();
    let [finding] = audit["findings"].as_array().unwrap().as_slice() else {
        panic!("{audit}");
    };
    assert_eq!(
        (&finding["kind"], &finding["count"]),
        (&json!("Rollout"), &json!(3))
    );
    let listed = on("workloads").success().json();
    let [row] = listed["workloads"].as_array().unwrap().as_slice() else {
        panic!("{listed}");
    };
    assert_eq!(row["kind"], "Rollout");
}

#[test]
fn an_old_violation_carries_over_only_through_its_controllers() {
    let server = usher().serve().state(&stream(&[rollout()]));
    let server = server
        .config(&stream(&[rollouts(), policy("pod-security", json!({}))]))
        .start();
    let send = |user: &str, object: &Value| {
        let review = review::create(object);
        server.validate(&with(&review, "/request/userInfo/username", json!(user)))
    };
    let set = child(&rollout(), "ReplicaSet");
    send("operator", &set).expect_allowed();
    send("ann", &set).expect_denied("pod-security/privileged");
    let worse = with(&set, "/spec/template/spec/hostPID", json!(true));
    send("operator", &worse).expect_denied("pod-security/host-namespaces");
}

#[test]
fn a_bad_declaration_names_its_field() {
    let again = with(&rollouts(), "/metadata/name", json!("again"));
    for (set, reason) in [
        (
            vec![declaration("apps", "Deployment", "spec")],
            "Deployment is a workload kind already",
        ),
        (
            vec![declaration("a.io/v1", "Thing", "spec")],
            "an API group with no version",
        ),
        (vec![declaration("a.io", "*", "spec")], "one kind"),
        (
            vec![declaration("a.io", "Thing", "spec.parts[0]")],
            "spec.podTemplate",
        ),
        (vec![declaration("a.io", "Thing", "")], "spec.podTemplate"),
        (vec![rollouts(), again], "the same name or kind"),
    ] {
        let refused = run(CHECK, &set, &[rollout()]).expect_code(2);
        refused.failure("set.yaml").failure(reason);
    }
}
