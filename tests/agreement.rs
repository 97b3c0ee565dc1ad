//! `serve`, `check`, `test` and `audit` give one verdict on one object.

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch, review};

use crate::e2e::fixtures::{bare, with_selector};
use crate::host::with;
use crate::support::usher;

const CONFIG: &str = r#"
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata: {name: rollouts}
spec: {group: argoproj.io, kind: Rollout, podTemplate: spec.template}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: selector}
spec: {module: "builtin:selector", limits: {timeout: 9s}}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: valid}
spec: {module: "builtin:workload-spec", limits: {timeout: 9s}}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: security}
spec:
  module: builtin:pod-security
  limits: {timeout: 9s}
  exceptions: [{match: {names: [excepted]}, rules: [privileged], reason: needs the device}]
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: house}
spec:
  module: builtin:cel
  limits: {timeout: 9s}
  match: {namespaceSelector: {matchLabels: {stage: production}}}
  settings:
    validations:
    - {name: pull, expression: "podSpec.containers.all(c, c.imagePullPolicy != 'Always')"}
    - {name: port, expression: "podSpec.containers.all(c, c.?ports.orValue([]).all(p, !has(p.hostPort)))"}
"#;
const REPLICA_SETS: &str = "system:serviceaccount:kube-system:replicaset-controller";
const CONTAINER: &str = "/spec/template/spec/containers/0";

/// An object, who sends it, and each `policy/rule` that must deny it.
struct Case(Value, &'static str, &'static [&'static str]);

fn deployment(name: &str) -> Value {
    let workload = with_selector("Deployment", name);
    let container = json!({"name": "app", "image": "app:1", "imagePullPolicy": "IfNotPresent"});
    let workload = with(&workload, CONTAINER, container);
    with(&workload, "/metadata/namespace", json!("shop"))
}

fn privileged(name: &str) -> Value {
    let path = format!("{CONTAINER}/securityContext");
    with(&deployment(name), &path, json!({"privileged": true}))
}

fn of_kind(workload: &Value, api_version: &str, kind: &str) -> Value {
    let workload = with(workload, "/apiVersion", json!(api_version));
    with(&workload, "/kind", json!(kind))
}

/// A stored ReplicaSet that has an exception.
fn owner() -> Value {
    let set = of_kind(&privileged("excepted"), "apps/v1", "ReplicaSet");
    with(&set, "/metadata/uid", json!("set"))
}

fn owned_pod(name: &str, owner_uid: &str) -> Value {
    let reference = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "excepted", "uid": owner_uid, "controller": true});
    let metadata = json!({"name": name, "namespace": "shop", "ownerReferences": [reference]});
    let spec = &owner()["spec"]["template"]["spec"];
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

fn state() -> Vec<Value> {
    let namespace = |name, stage| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"stage": stage}}});
    vec![
        namespace("shop", "production"),
        namespace("lab", "trial"),
        owner(),
    ]
}

fn cases() -> Vec<Case> {
    let policy = format!("{CONTAINER}/imagePullPolicy");
    let always = with(&deployment("always"), &policy, json!("Always"));
    let rollout = |it: &Value| of_kind(it, "argoproj.io/v1alpha1", "Rollout");
    let ports = format!("{CONTAINER}/ports");
    let on_host = with(&deployment("host"), &ports, json!([{"containerPort": 80}]));
    let on_host = with(&on_host, "/spec/template/spec/hostNetwork", json!(true));
    let elsewhere = |it: &Value| with(it, "/metadata/namespace", json!("lab"));
    vec![
        Case(deployment("clean"), "ann", &[]),
        Case(elsewhere(&bare("Deployment", "mutated")), "ann", &[]),
        Case(privileged("plain"), "ann", &["security/privileged"]),
        Case(privileged("excepted"), "ann", &[]),
        Case(elsewhere(&always), "ann", &[]),
        Case(rollout(&always), "ann", &["house/pull"]),
        Case(always, "ann", &["house/pull"]),
        Case(
            rollout(&privileged("canary")),
            "ann",
            &["security/privileged"],
        ),
        Case(on_host, "ann", &["house/port", "security/host-namespaces"]),
        Case(owned_pod("made", "set"), REPLICA_SETS, &[]),
        Case(
            owned_pod("stray", "gone"),
            REPLICA_SETS,
            &["security/privileged"],
        ),
    ]
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// Each `policy/rule` that denies among these findings.
fn denials(findings: &Value) -> Vec<String> {
    let findings = findings.as_array().expect("findings").iter();
    let text = |value: &Value| value.as_str().expect("text").to_owned();
    let mut rules: Vec<_> = (findings.filter(|it| it["action"] == "deny"))
        .map(|it| format!("{}/{}", text(&it["policy"]), text(&it["rule"])))
        .collect();
    rules.sort();
    rules.dedup();
    rules
}

#[test]
fn every_command_gives_the_same_verdict() {
    let server = usher().serve().config(CONFIG);
    let server = server.state(&list(&state())).start();
    let files = Scratch::new();
    files.write("set.yaml", CONFIG);
    files.write("state.json", list(&state()));
    let run = |line: &str| -> Output {
        let command = usher().command().current_dir(files.path());
        let command = command.args(line.split(' '));
        command.args(["--config", "set.yaml"]).run()
    };
    let mut written = String::new();
    for (at, Case(object, user, expected)) in cases().into_iter().enumerate() {
        let (name, allowed) = (format!("case {at}"), expected.is_empty());
        let sent = |object: &Value| {
            let review = review::create(object);
            with(&review, "/request/userInfo/username", json!(user))
        };
        let mutated = server.mutate(&sent(&object)).expect_allowed().object;
        let served = server.validate(&sent(&mutated));
        assert_eq!(served.allowed, allowed, "serve, {name}: {served:?}");
        for rule in expected {
            assert!(served.message.contains(rule), "{name}: {served:?}");
        }

        files.write("object.json", object.to_string());
        let checked = run(&format!(
            "check object.json --state state.json --as {user} -o json"
        ));
        let checked = checked.expect_code(i32::from(!allowed)).json();
        let result = &checked["results"][0];
        assert_eq!(denials(&result["findings"]), expected, "check, {name}");
        assert_eq!(result["object"], mutated, "check, {name}");

        files.write("dump.json", list(&[state(), vec![mutated]].concat()));
        let audited = run("audit --state dump.json -o json");
        let audited = audited.expect_code(i32::from(!allowed)).json();
        assert_eq!(denials(&audited["findings"]), expected, "audit, {name}");

        let findings = result["findings"].as_array().expect("findings");
        let rules: Vec<_> = findings.iter().map(|it| &it["rule"]).collect();
        let case = json!({
            "name": name, "object": object, "state": state(), "user": {"username": user},
            "expect": {"allowed": allowed, "rules": rules},
        });
        written += &format!("---\n{case}\n");
    }
    files.write("cases.yaml", written);
    let tested = run("test cases.yaml").success();
    let passed = format!("{} passed", cases().len());
    assert!(tested.stdout.contains(&passed), "{tested}");
}
