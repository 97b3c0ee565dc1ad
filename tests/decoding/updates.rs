//! `--old`.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Scratch};

use super::{check, findings};
use crate::support::usher;

fn workload(api_version: &str, kind: &str, name: &str, ports: &Value) -> Value {
    let pod = json!({"containers": [{"name": "web", "image": "web:1", "ports": ports}]});
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": {"template": {"spec": pod}}})
}

fn deployment(name: &str) -> Value {
    workload(
        "apps/v1",
        "Deployment",
        name,
        &json!([{"containerPort": 80}]),
    )
}

#[track_caller]
fn update(old: &Value, new: &[&Value], arguments: &[&str], code: i32) -> Vec<Value> {
    let files = Scratch::new();
    let old = files.write("old.json", old.to_string());
    let input: String = new.iter().map(ToString::to_string).collect();
    check(
        &input,
        &[&["--old", old.to_str().expect("a path")], arguments].concat(),
        code,
    )
}

#[test]
fn a_manifest_sent_again_gets_the_defaults_that_it_was_stored_with() {
    let web = deployment("web");
    let created = check(&web.to_string(), &[], 0).remove(0);
    assert_eq!(
        update(&web, &[&web], &[], 0)[0]["object"],
        created["object"]
    );
}

#[test]
fn a_live_object_is_taken_as_it_is_and_paired_by_name() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("old");
    let mut web = deployment("web");
    web["spec"]["replicas"] = json!(0);
    web["spec"]["selector"] = json!({"matchLabels": {"app": "web"}});
    web["spec"]["template"]["metadata"] = json!({"labels": {"app": "web"}});
    let live = namespace.create(&web);
    let results = update(
        &live,
        &[&web, &deployment("other")],
        &["-n", namespace.name()],
        0,
    );
    let port = "/object/spec/template/spec/containers/0/ports/0/name";
    assert_eq!(
        results[0].pointer(port),
        None,
        "an old port keeps having no name"
    );
    assert_eq!(results[1].pointer(port), Some(&json!("tcp80")));

    let mut job = workload("batch/v1", "Job", "once", &json!([]));
    job["spec"]["suspend"] = json!(true);
    job["spec"]["template"]["spec"]["restartPolicy"] = json!("Never");
    let results = update(
        &namespace.create(&job),
        &[&job],
        &["-n", namespace.name()],
        0,
    );
    assert_eq!(findings(&results[0]), [""; 0]);
}

#[test]
fn an_old_violation_is_tolerated() {
    let broken = workload(
        "apps/v1",
        "Deployment",
        "web",
        &json!([{"containerPort": 70000}]),
    );
    assert!(
        findings(&check(&broken.to_string(), &[], 1)[0])
            .iter()
            .any(|line| line.starts_with("deny workload-spec/"))
    );
    let results = update(&broken, &[&broken], &[], 0);
    assert!(
        findings(&results[0])
            .iter()
            .any(|line| line.starts_with("warn workload-spec/"))
    );
}

#[test]
fn old_objects_that_pair_with_nothing_are_pointed_out() {
    let (files, mut old) = (Scratch::new(), deployment("web"));
    old["metadata"]["namespace"] = json!("shop");
    let old = files.write("old.json", old.to_string());
    let warns = |arguments: &[&str]| {
        let command = usher()
            .command()
            .args(["check", "--old"])
            .arg(&old)
            .args(arguments);
        let output = command.stdin(deployment("web").to_string()).run().success();
        output
            .to_string()
            .contains("each was checked as a creation")
    };
    assert!(warns(&[]) && !warns(&["-n", "shop"]));
}

#[test]
fn an_unreadable_old_file_stops_the_run() {
    let command = usher().command().args(["check", "--old", "missing.yaml"]);
    let output = command.stdin(deployment("web").to_string()).run();
    output
        .expect_code(2)
        .failure("cannot use --old: missing.yaml");
}
