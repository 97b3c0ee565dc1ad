//! The guards on edits, owners, updates, old violations and operations.

use serde_json::{Value, json};
use usher_testkit::review;

use super::{
    creating, deployment, mutator, pod, policy, scripted, serve, updating, validator, with,
    workload,
};

fn owned(object: &Value) -> Value {
    let owner =
        json!({"apiVersion": "v1", "kind": "Thing", "name": "t", "uid": "1", "controller": true});
    with(object, "/metadata/ownerReferences", json!([owner]))
}

#[test]
fn identity_cannot_be_edited_even_when_declared() {
    let server = serve(&[mutator("m", &[""], json!({}))]);
    for path in [
        "/kind",
        "/apiVersion",
        "/metadata/name",
        "/metadata/namespace",
        "/metadata/uid",
        "/metadata",
        "",
    ] {
        for step in [json!(["set", path, "x"]), json!(["remove", path])] {
            let answer = server.mutate(&creating(&pod(), json!({"m": [step]})));
            answer.expect_denied(&format!("it edited {path}, which no policy may change"));
        }
    }
}

#[test]
fn a_parent_of_a_declared_write_cannot_be_replaced() {
    let server = serve(&[mutator(
        "m",
        &["template:/spec/containers/*/image"],
        json!({}),
    )]);
    let run = |step: Value| server.mutate(&creating(&deployment(), json!({"m": [step]})));
    run(json!(["set", "template:/spec/containers/0", {}]))
        .expect_denied("outside its declared writes");
    run(json!(["set", "template:/spec/containers/7/image", "x"])).expect_denied("no such item");
    let patch = run(json!(["set", "template:/spec/containers/0/image", "x"])).patch;
    let path = "/spec/template/spec/containers/0/image";
    assert_eq!(
        patch,
        [json!({"op": "replace", "path": path, "value": "x"})]
    );
}

#[test]
fn the_item_that_a_removal_moves_is_what_the_next_policy_sees() {
    let first = "template:/spec/containers/0";
    let server = serve(&[
        mutator("a", &[first], json!({})),
        mutator("b", &[first], json!({})),
    ]);
    let containers = json!([{"name": "one"}, {"name": "two", "image": "app:2"}]);
    let pod = with(&pod(), "/spec/containers", containers);
    let name = format!("{first}/name");
    let steps = json!({"a": [["remove", first]], "b": [["set", name, "only"]]});
    let answer = server.mutate(&creating(&pod, steps)).expect_allowed();
    assert_eq!(
        answer.object["spec"]["containers"],
        json!([{"name": "only", "image": "app:2"}])
    );
}

#[test]
fn what_a_controller_or_node_owns_is_validated_but_not_mutated() {
    let server = serve(&[mutator("m", &[""], json!({})), validator("v", json!({}))]);
    let steps = json!({"m": [["set", "/metadata/labels/a", "b"]], "v": [["deny", "still judged"]]});
    let is_patched = |review: &Value| {
        server.validate(review).expect_denied("still judged");
        !server.mutate(review).expect_allowed().patch.is_empty()
    };
    assert!(!is_patched(&creating(&owned(&deployment()), steps.clone())));
    assert!(is_patched(&creating(&owned(&pod()), steps.clone())));

    let mirror = with(
        &pod(),
        "/metadata/annotations/kubernetes.io~1config.mirror",
        json!("x"),
    );
    let mut review = creating(&mirror, steps);
    assert!(is_patched(&review), "anyone can write the annotation");
    review["request"]["userInfo"] =
        json!({"username": "system:node:a", "groups": ["system:nodes"]});
    assert!(!is_patched(&review));
}

#[test]
fn an_update_that_leaves_the_template_alone_keeps_it_alone() {
    let server = serve(&[mutator("m", &[""], json!({}))]);
    let steps =
        json!({"m": [["set", "template:/spec/hostname", "h"], ["set", "/metadata/labels/a", "b"]]});
    let scaled = with(&deployment(), "/spec/replicas", json!(2));
    let answer = server.mutate(&updating(&deployment(), &scaled, steps.clone()));
    assert_eq!(
        answer.object,
        with(&scaled, "/metadata/labels/a", json!("b"))
    );

    let rolling = with(
        &deployment(),
        "/spec/template/spec/containers/0/image",
        json!("app:2"),
    );
    let answer = server.mutate(&updating(&deployment(), &rolling, steps));
    assert_eq!(answer.object["spec"]["template"]["spec"]["hostname"], "h");
}

#[test]
fn an_existing_pod_or_job_spec_is_only_restored() {
    let server = serve(&[mutator("m", &[""], json!({}))]);
    let steps = json!({"m": [
        ["set", "template:/spec/restartPolicy", "Never"],
        ["set", "template:/spec/hostname", "h"],
        ["append", "template:/spec/containers", {"name": "extra"}],
    ]});
    for (sent, path) in [
        (pod(), "/spec/restartPolicy"),
        (
            workload("batch/v1", "Job"),
            "/spec/template/spec/restartPolicy",
        ),
    ] {
        let stored = with(&sent, path, json!("Never"));
        assert_eq!(
            server
                .mutate(&updating(&stored, &sent, steps.clone()))
                .object,
            stored
        );
    }
}

#[test]
fn an_update_may_keep_an_old_violation_but_not_change_it() {
    let subresources = json!({"kinds": ["*"], "subresources": ["*"]});
    let server = serve(&[
        policy("v", "rogue-validator", subresources, json!({})),
        validator("strict", json!({"existing": "deny"})),
    ]);
    let old = with(&deployment(), "/spec/bad", json!(1));
    let labelled = with(&old, "/metadata/labels/a", json!("b"));
    let scaled = with(&old, "/spec/replicas", json!(2));
    let run = |old: &Value, new: &Value, name: &str, verb: &str| {
        server.validate(&updating(old, new, json!({name: [[verb, "/spec/bad"]]})))
    };

    let warnings = run(&old, &scaled, "v", "forbid").expect_allowed().warnings;
    assert!(
        warnings[0].contains("the stored object already has it"),
        "{warnings:?}"
    );
    run(&old, &with(&old, "/spec/bad", json!(2)), "v", "forbid").expect_denied("forbidden");
    run(&deployment(), &old, "v", "forbid").expect_denied("forbidden");

    let finalized = with(&old, "/metadata/finalizers", json!(["a/b"]));
    let observed = with(
        &with(&finalized, "/status/replicas", json!(1)),
        "/metadata/generation",
        json!(2),
    );
    run(&old, &observed, "v", "forbid-vaguely").expect_allowed();
    run(&old, &labelled, "v", "forbid-vaguely").expect_denied("forbidden");
    run(&old, &scaled, "v", "forbid-vaguely").expect_denied("forbidden");

    run(&old, &labelled, "strict", "forbid").expect_allowed();
    run(&old, &scaled, "strict", "forbid").expect_denied("forbidden");

    let mut review = updating(&old, &labelled, json!({"v": [["forbid", "/spec/bad"]]}));
    review["request"]["subResource"] = json!("status");
    server.validate(&review).expect_denied("forbidden");
}

#[test]
fn a_module_that_knows_nothing_of_rechecks_can_still_lock_an_object() {
    let server = serve(&[validator("v", json!({}))]);
    let review = updating(&pod(), &pod(), json!({"v": [["forbid-updates"]]}));
    server.validate(&review).expect_denied("v/rule: locked");
}

#[test]
fn warnings_fit_what_the_api_server_keeps_with_the_most_urgent_first() {
    let warn = || json!({"mode": "warn"});
    let server = serve(&[
        validator("a", warn()),
        validator("b", warn()),
        validator("c", warn()),
    ]);
    let many = vec![json!(["deny", "x".repeat(500)]); 40];
    let steps = json!({"a": many, "b": [["deny", "rare"]], "c": [["trap"]]});
    let warnings = server
        .validate(&creating(&pod(), steps))
        .expect_allowed()
        .warnings;
    assert!(
        warnings
            .iter()
            .map(|line| line.chars().count())
            .sum::<usize>()
            < 3000
    );
    assert!(
        warnings[0].contains("c/policy-error") && warnings[2] == "b/rule: rare",
        "{warnings:?}"
    );
    let left_out = 42 - (warnings.len() - 1);
    assert!(
        warnings
            .last()
            .unwrap()
            .starts_with(&format!("and {left_out} more")),
        "{warnings:?}"
    );
}

#[test]
fn removing_a_finalizer_from_a_terminating_object_is_never_denied_or_patched() {
    let server = serve(&[mutator("m", &[""], json!({})), validator("v", json!({}))]);
    let steps = json!({"m": [["trap"]], "v": [["trap"]]});
    let living = with(&pod(), "/metadata/finalizers", json!(["a", "b"]));
    let terminating = with(
        &living,
        "/metadata/deletionTimestamp",
        json!("2026-01-01T00:00:00Z"),
    );
    let released = |old: &Value| with(old, "/metadata/finalizers", json!(["b"]));

    let review = updating(&terminating, &released(&terminating), steps.clone());
    assert!(server.mutate(&review).expect_allowed().patch.is_empty());
    server.validate(&review).expect_allowed();

    let controller = with(&deployment(), "/metadata", terminating["metadata"].clone());
    let scaled_down = with(&released(&controller), "/spec/replicas", json!(0));
    server
        .validate(&updating(&controller, &scaled_down, steps.clone()))
        .expect_allowed();

    let smuggling = with(&released(&terminating), "/metadata/labels/bad", json!("a"));
    let answer = server.validate(&updating(&terminating, &smuggling, steps.clone()));
    assert!(answer.expect_allowed().warnings[0].contains("it trapped"));
    let forbidding = json!({"v": [["forbid", "/metadata/labels/bad"]]});
    (server.validate(&updating(&terminating, &smuggling, forbidding))).expect_denied("forbidden");

    for (old, new) in [(&living, &released(&living)), (&terminating, &terminating)] {
        server
            .validate(&updating(old, new, steps.clone()))
            .expect_denied("it trapped");
    }
}

#[test]
fn deletes_connects_and_subresources_reach_only_those_that_ask() {
    let asking = json!({
        "kinds": ["Pod", "apps/Deployment"],
        "operations": ["UPDATE", "DELETE", "CONNECT"],
        "subresources": ["scale", "ephemeralcontainers", "exec"],
    });
    let server = serve(&[
        validator("v", json!({})),
        policy("asks", "rogue-validator", asking, json!({})),
    ]);
    let mut exec = review::create(&json!({"apiVersion": "v1", "kind": "PodExecOptions"}));
    exec["request"]["operation"] = json!("CONNECT");
    exec["request"]["resource"]["resource"] = json!("pods");
    exec["request"]["subResource"] = json!("exec");
    let recorded = [
        "deployment-delete",
        "deployment-scale",
        "pod-ephemeralcontainers",
    ]
    .map(review::recorded);
    for review in recorded.into_iter().chain([exec]) {
        server
            .validate(&scripted(review.clone(), json!({"v": [["trap"]]})))
            .expect_allowed();
        server
            .validate(&scripted(review, json!({"asks": [["deny", "reached"]]})))
            .expect_denied("reached");
    }
}
