//! An update keeps an old violation, and nothing more.

mod model;
mod subresources;

use serde_json::{Value, json};
use usher_pipeline::{Action, Pipeline, Request};

use crate::host::with;
use crate::in_process::{admit, load, request, with_state};
use crate::policy_cases::builtin;

fn yaml(text: &str) -> Value {
    usher_manifest::parse(text).expect("YAML").remove(0)
}

/// A Policy named `rule` with this spec.
fn policy(spec: &str) -> Pipeline {
    let header = "apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: rule}";
    load(&yaml(&format!("{{{header}, spec: {spec}}}"))).expect("a policy")
}

fn cel(settings: &str) -> Pipeline {
    builtin("cel", Some(&yaml(settings))).expect("a policy")
}

fn deployment(pod_spec: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "uid": "1"},
        "spec": {"template": {"spec": pod_spec}},
    })
}

/// Each denial, on a line of its own.
fn denials(pipeline: &Pipeline, request: &Request) -> String {
    let verdict = admit(pipeline, request);
    let lines = verdict
        .findings_to(Action::Deny)
        .map(|it| format!("{it}\n"));
    lines.collect()
}

fn update(pipeline: &Pipeline, old: &Value, new: &Value) -> String {
    denials(pipeline, &request("uid", new, Some(old)))
}

#[track_caller]
fn assert_denied(denials: &str, reason: &str) {
    assert!(
        denials.contains(reason),
        "expected {reason:?}, got {denials:?}"
    );
}

#[test]
fn with_no_path_everything_that_is_read_must_stay() {
    let rule = cel(
        r#"{validations: [{name: keys, expression: "object.data.all(k, !k.contains('password'))"}]}"#,
    );
    let old =
        yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {db-password: x}}");
    assert_denied(
        &update(&rule, &old, &with(&old, "/data/root-password", json!("y"))),
        "cel/keys",
    );
    for unread in ["/data/db-password", "/metadata/annotations/a"] {
        assert_eq!(update(&rule, &old, &with(&old, unread, json!("y"))), "");
    }

    let rule = cel(
        r#"{validations: [{name: verbs, expression: "object.rules.all(r, !('*' in r.verbs))"}]}"#,
    );
    let old = yaml(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{verbs: ['*']}, {verbs: [get]}]}",
    );
    assert_denied(
        &update(&rule, &old, &with(&old, "/rules/1/verbs", json!(["*"]))),
        "cel/verbs",
    );

    let rule =
        cel(r#"{validations: [{name: team, expression: "'team' in object.metadata.labels"}]}"#);
    let several = cel(
        r#"{validations: [{expression: "['team', 'tier'].all(k, k in object.metadata.labels)"}]}"#,
    );
    let old = with(&old, "/metadata/labels/a", json!("b"));
    assert_eq!(
        update(
            &several,
            &old,
            &with(&old, "/metadata/labels/c", json!("d"))
        ),
        ""
    );
    assert_eq!(
        update(&rule, &old, &with(&old, "/metadata/labels/c", json!("d"))),
        ""
    );
}

#[test]
fn a_field_path_does_not_hide_the_rest_of_a_validation() {
    let rule = cel(
        r#"{validations: [{name: host, fieldPath: podSpec.hostNetwork, expression: "!has(podSpec.hostNetwork) && !has(podSpec.hostPID)"}]}"#,
    );
    let old = deployment(json!({"hostNetwork": true}));
    assert_denied(
        &update(
            &rule,
            &old,
            &with(&old, "/spec/template/spec/hostPID", json!(true)),
        ),
        "cel/host",
    );
}

#[test]
fn a_rule_about_the_change_is_never_tolerated() {
    let old = yaml(
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {locked: 'yes'}}}",
    );
    for expression in [
        "oldObject == null || !has(oldObject.metadata.labels.locked)",
        "request.operation != 'UPDATE'",
        "request['user' + 'Info'].username == 'admin'",
        "variables.creating",
    ] {
        // Sharing its name with a tolerated rule must not excuse it either.
        let rule = cel(&format!(
            r#"{{variables: [{{name: creating, expression: "request.operation == 'CREATE'"}}],
              validations: [{{name: lock, expression: "false"}}, {{name: lock, expression: "{expression}"}}]}}"#
        ));
        assert_denied(&update(&rule, &old, &old), "cel/lock");
    }
}

#[test]
fn existing_deny_allows_only_a_change_of_metadata_and_a_controllers_scaling() {
    let rule = policy(
        "{module: 'builtin:cel', existing: deny, settings: {validations: [{name: team, expression: 'has(object.metadata.labels)'}]}}",
    );
    let old = yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}");
    assert_eq!(
        update(
            &rule,
            &old,
            &with(&old, "/metadata/annotations/a", json!("b"))
        ),
        ""
    );
    assert_denied(
        &update(&rule, &old, &with(&old, "/data/a", json!("c"))),
        "rule/team",
    );

    let old = with(&deployment(json!({})), "/kind", json!("ReplicaSet"));
    let mut scaling = request("uid", &with(&old, "/spec/replicas", json!(0)), Some(&old));
    assert_denied(&denials(&rule, &scaling), "rule/team");
    scaling.user_info.username = "system:serviceaccount:kube-system:deployment-controller".into();
    assert_eq!(denials(&rule, &scaling), "");
}

#[test]
fn what_comes_with_a_finalizers_removal_is_judged() {
    let rule =
        cel(r#"{validations: [{name: plain, expression: "!has(object.metadata.annotations)"}]}"#);
    let old = yaml(
        "{apiVersion: v1, kind: Service, metadata: {name: a, deletionTimestamp: '2030-01-01T00:00:00Z', finalizers: [a/a, a/b]}}",
    );
    let released = with(&old, "/metadata/finalizers", json!(["a/b"]));
    assert_eq!(update(&rule, &old, &released), "");
    assert_denied(
        &update(
            &rule,
            &old,
            &with(&released, "/metadata/annotations/a", json!("b")),
        ),
        "cel/plain",
    );
}

#[test]
fn a_tolerated_template_cannot_gain_what_only_its_pods_would_show() {
    let rule = builtin("pod-security", None).unwrap();
    let with_ports = |ports: Value, image: &str| {
        deployment(
            json!({"hostNetwork": true, "containers": [{"name": "a", "image": image, "ports": ports}]}),
        )
    };
    let old = with_ports(json!([{"containerPort": 80}]), "a:1");
    assert_eq!(
        update(
            &rule,
            &old,
            &with_ports(json!([{"containerPort": 80}]), "a:2")
        ),
        ""
    );
    let more = with_ports(json!([{"containerPort": 80}, {"containerPort": 22}]), "a:1");
    assert_denied(
        &update(&rule, &old, &more),
        "ports[1].hostPort: host port 22",
    );

    let nfs =
        |server: &str| deployment(json!({"volumes": [{"name": "v", "nfs": {"server": server}}]}));
    let rule = builtin("pod-security", Some(&json!({"level": "restricted"}))).unwrap();
    assert_denied(&update(&rule, &nfs("a"), &nfs("b")), "volume-types");
}

/// What the ReplicaSet controller is told of a Pod with these containers.
fn replacing(rule: &Pipeline, template: &Value, pod_spec: Value) -> String {
    let owner = with(&deployment(template.clone()), "/kind", json!("ReplicaSet"));
    let reference = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "web-1", "ownerReferences": [reference]}, "spec": pod_spec,
    });
    let mut creating = request("uid", &pod, None);
    creating.user_info.username = "system:serviceaccount:kube-system:replicaset-controller".into();
    denials(&with_state(rule, Some(vec![owner])), &creating)
}

#[test]
fn an_injected_sidecar_inherits_nothing_and_a_compliant_one_costs_nothing() {
    let container = |name: &str, image: &str| json!({"name": name, "image": image});
    let (app, good, bad) = (
        container("app", "bad"),
        container("proxy", "good"),
        container("proxy", "bad"),
    );
    for expression in [
        "podSpec.containers.all(c, c.image != 'bad')",
        "!has(podSpec.hostPID) && podSpec.containers.all(c, c.image != 'bad')",
        "container.image != 'bad'",
    ] {
        let rule = cel(&format!(
            r#"{{validations: [{{name: image, expression: "{expression}"}}]}}"#
        ));
        let spec = |containers: Value| json!({"hostPID": true, "containers": containers});
        let template = spec(json!([app]));
        assert_eq!(
            replacing(&rule, &template, template.clone()),
            "",
            "{expression}"
        );
        assert_eq!(
            replacing(&rule, &template, spec(json!([good, app]))),
            "",
            "{expression}"
        );
        assert_denied(
            &replacing(&rule, &template, spec(json!([app, bad]))),
            "cel/image",
        );
    }
    let rule =
        cel(r#"{validations: [{expression: "podSpec.containers.exists(c, c.name == 'logs')"}]}"#);
    assert_eq!(
        replacing(
            &rule,
            &json!({"containers": [app]}),
            json!({"containers": [app, good]})
        ),
        ""
    );
}

#[test]
fn a_template_cannot_carry_in_what_is_judged_only_on_pods() {
    let rule = cel(
        r#"{validations: [{name: pid, expression: "!has(podSpec.hostPID)"},
                          {name: ipc, expression: "object.kind != 'Pod' || !has(podSpec.hostIPC)"}]}"#,
    );
    for template in [
        json!({"hostIPC": true}),
        json!({"hostIPC": true, "hostPID": true}),
    ] {
        assert_denied(&replacing(&rule, &template, template.clone()), "cel/ipc");
    }
}

#[test]
fn a_rule_written_for_one_version_is_not_passed_by_sending_another() {
    let v1 = |percent: u32| {
        yaml(&format!(
            "{{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {{name: a}}, spec: {{targetCPUUtilizationPercentage: {percent}}}}}"
        ))
    };
    for kind in [
        "autoscaling/v2/HorizontalPodAutoscaler",
        "HorizontalPodAutoscaler",
    ] {
        let rule = cel(&format!(
            r#"{{kinds: [{kind}], validations: [{{name: cpu, expression: "object.spec.?metrics.orValue([]).all(m, m.resource.target.averageUtilization <= 80)"}}]}}"#
        ));
        let create = |object: &Value| denials(&rule, &request("uid", object, None));
        assert_eq!(create(&v1(70)), "");
        assert_denied(&create(&v1(95)), "cel/cpu");
        let stashed = with(
            &v1(70),
            "/metadata/annotations/autoscaling.alpha.kubernetes.io~1metrics",
            json!("[]"),
        );
        assert_denied(
            &create(&stashed),
            "written for autoscaling/v2 and cannot judge autoscaling/v1",
        );
    }
}

#[test]
fn a_field_that_a_webhook_adds_inherits_nothing() {
    let rule = cel(
        r#"{validations: [{name: all, expression: "!has(podSpec.hostPID) && (podSpec.containers + podSpec.?initContainers.orValue([])).all(c, !has(c.stdin))"}]}"#,
    );
    let template = json!({"containers": [{"name": "a", "stdin": true}, {"name": "b"}]});
    for (path, value) in [
        ("/hostPID", json!(true)),
        ("/containers/1/stdin", json!(true)),
        ("/initContainers", json!([{"name": "c", "stdin": true}])),
    ] {
        assert_denied(
            &replacing(&rule, &template, with(&template, path, value)),
            "cel/all",
        );
    }
    assert_eq!(
        replacing(
            &rule,
            &template,
            with(&template, "/initContainers", json!([{"name": "c"}]))
        ),
        ""
    );
}

#[test]
fn what_only_a_pods_defaults_break_is_refused_in_a_new_workload_and_kept_by_a_stored_one() {
    let rule = cel(
        r#"{validations: [{name: modest, expression: "container.resources.?requests.?cpu.orValue('1') == '1'"}]}"#,
    );
    let template = json!({"containers": [{"name": "a", "resources": {"limits": {"cpu": "8"}}}]});
    let workload = deployment(template.clone());
    assert_denied(
        &denials(&rule, &request("uid", &workload, None)),
        "(in its Pods, once",
    );
    assert_eq!(
        update(
            &rule,
            &workload,
            &with(&workload, "/spec/template/spec/hostname", json!("a"))
        ),
        ""
    );
    assert_eq!(replacing(&rule, &template, template.clone()), "");
}

#[test]
fn a_container_cannot_fall_back_on_the_pods_tolerated_setting() {
    let rule = builtin("pod-security", None).unwrap();
    let profile = |kind: &str| json!({"seccompProfile": {"type": kind}});
    let old = deployment(json!({
        "securityContext": profile("Unconfined"),
        "containers": [{"name": "a", "securityContext": profile("RuntimeDefault")}],
    }));
    assert_eq!(update(&rule, &old, &old), "");
    let exposed = with(
        &old,
        "/spec/template/spec/containers/0/securityContext",
        json!({}),
    );
    assert_denied(&update(&rule, &old, &exposed), "pod-security/seccomp");
}

#[test]
fn a_tolerated_violation_does_not_change_what_a_failure_does() {
    let old = yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let on_error = |action: &str| {
        let settings = "{validations: [{expression: 'false'}, {expression: object.absent}]}";
        update(
            &policy(&format!(
                "{{module: 'builtin:cel', onError: {action}, settings: {settings}}}"
            )),
            &old,
            &old,
        )
    };
    assert_eq!(on_error("allow"), "");
    assert_denied(&on_error("deny"), "rule/policy-error");
}

#[test]
fn a_banned_field_cannot_change_and_a_required_one_can() {
    let old = deployment(
        json!({"volumes": [{"name": "a", "hostPath": {"path": "/var/log"}}, {"name": "b", "emptyDir": {}}]}),
    );
    let changed = |path: &str| {
        with(
            &old,
            &format!("/spec/template/spec/volumes/{path}"),
            json!("/"),
        )
    };
    let rule = |expression| {
        cel(&json!({"validations": [{"name": "it", "expression": expression}]}).to_string())
    };
    for ban in [
        "podSpec.volumes.all(v, !has(v.hostPath))",
        "!podSpec.volumes.exists(v, v.?hostPath.hasValue())",
        "podSpec.volumes.all(v, has(v.hostPath) == false)",
        "has(object.metadata.labels) || podSpec.volumes.all(v, !has(v.hostPath))",
        "podSpec.volumes.all(v, !has(v.hostPath) || v.name == 'logs')",
        "podSpec.volumes.filter(v, has(v.hostPath)).size() == 0",
    ] {
        let rule = rule(ban);
        assert_denied(&update(&rule, &old, &changed("0/hostPath/path")), "cel/it");
        assert_eq!(
            update(&rule, &old, &changed("1/emptyDir/medium")),
            "",
            "{ban}"
        );
    }
    for (other, unread) in [
        (
            "podSpec.volumes.all(v, !has(v.hostPath) || has(podSpec.nodeName))",
            "0/hostPath/path",
        ),
        (
            "!podSpec.volumes.exists(v, has(v.hostPath) && !has(podSpec.nodeName))",
            "0/hostPath/path",
        ),
        (
            "podSpec.volumes.filter(v, !has(v.emptyDir)).size() < 1",
            "1/emptyDir/medium",
        ),
        (
            "podSpec.volumes.all(v, has(v.emptyDir))",
            "1/emptyDir/medium",
        ),
        (
            "!podSpec.volumes.exists(v, !has(v.emptyDir))",
            "1/emptyDir/medium",
        ),
        (
            "podSpec.volumes.all(v, !has(v.hostPath) || v.hostPath.path == '/tmp')",
            "0/hostPath/type",
        ),
    ] {
        assert_eq!(update(&rule(other), &old, &changed(unread)), "", "{other}");
    }
}

#[test]
fn a_pod_whose_tag_is_pinned_on_its_way_keeps_its_workloads_violation() {
    let rule = cel(
        r#"{validations: [{name: image, expression: "container.image.startsWith('good')"}, {name: revoked, expression: "!container.image.endsWith(':ff')"}]}"#,
    );
    let spec = |image: &str| json!({"containers": [{"name": "a", "image": image}]});
    assert_eq!(
        replacing(&rule, &spec("old:1"), spec("old:1@sha256:00")),
        ""
    );
    assert_denied(
        &replacing(&rule, &spec("old:1"), spec("old:1@sha256:ff")),
        "cel/revoked",
    );
    assert_denied(
        &replacing(&rule, &spec("old:1"), spec("old:2@sha256:00")),
        "cel/image",
    );
    assert_denied(
        &replacing(&rule, &spec("old:1@sha256:00"), spec("old:1@sha256:11")),
        "cel/image",
    );
}
