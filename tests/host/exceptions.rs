//! Exceptions, and how they and old violations reach a workload's Pods.

use serde_json::{Value, json};
use usher_testkit::Server;

use super::{
    check_with, creating, deployment, mutator, pod, serve, server_with, stream, updating,
    validator, with,
};

const CONTROLLER: &str = "system:serviceaccount:kube-system:replicaset-controller";
const IN_POD: &str = "/spec/containers/0/bad";
const IN_TEMPLATE: &str = "/spec/template/spec/containers/0/bad";

fn excepting(conditions: Value, mut rest: Value) -> Value {
    rest["match"] = conditions;
    rest["reason"] = json!("migrating");
    json!({"exceptions": [rest]})
}

#[test]
fn an_exception_covers_its_match_and_rules_until_it_expires() {
    let web = || json!({"names": ["web"]});
    let server = serve(&[
        validator(
            "open",
            excepting(web(), json!({"rules": ["ru*"], "expires": "2999-01-01"})),
        ),
        validator("other-rule", excepting(web(), json!({"rules": ["other"]}))),
        validator(
            "expired",
            excepting(web(), json!({"expires": "2020-01-01"})),
        ),
        validator(
            "labelled",
            excepting(
                json!({"objectSelector": {"matchLabels": {"a": "b"}}}),
                json!({}),
            ),
        ),
        mutator("m", &[""], excepting(web(), json!({}))),
    ]);
    let api = with(&pod(), "/metadata/name", json!("api"));
    let run = |object: &Value, name: &str| {
        server.validate(&creating(object, json!({name: [["deny", "no"]]})))
    };
    assert!(run(&pod(), "open").expect_allowed().warnings.is_empty());
    run(&api, "open").expect_denied("open/rule: no");
    run(&pod(), "other-rule").expect_denied("other-rule/rule: no");
    run(&pod(), "expired").expect_denied("the exception \"migrating\" expired 2020-01-01");
    server
        .validate(&creating(&pod(), json!({"open": [["trap"]]})))
        .expect_denied("it trapped");

    let labelled = with(&pod(), "/metadata/labels/a", json!("b"));
    run(&labelled, "labelled").expect_allowed();
    let unlabelling = updating(
        &labelled,
        &with(&pod(), IN_POD, json!(1)),
        json!({"labelled": [["forbid", IN_POD]]}),
    );
    server.validate(&unlabelling).expect_denied("forbidden");

    let patch = |object: &Value| {
        server
            .mutate(&creating(object, json!({"m": [["set", "/spec/x", 1]]})))
            .patch
    };
    assert_eq!((patch(&pod()).len(), patch(&api).len()), (0, 1));
}

#[test]
fn an_exception_needs_a_match_a_reason_and_a_real_date() {
    for (exception, cause) in [
        (json!({"reason": "x"}), "missing field `match`"),
        (
            json!({"match": {}, "reason": " "}),
            "spec.exceptions[0].reason: say why",
        ),
        (
            json!({"match": {}, "reason": "x", "expires": "soon"}),
            "\"soon\" is not a date",
        ),
    ] {
        check_with(&[validator("v", json!({"exceptions": [exception]}))])
            .expect_code(2)
            .failure(cause);
    }
}

fn stored(kind: &str, name: &str, bad: Option<i32>) -> Value {
    let object = with(
        &deployment(),
        "/metadata",
        json!({"name": name, "uid": format!("{name}-uid")}),
    );
    let object = with(&object, "/kind", json!(kind));
    bad.map_or(object.clone(), |bad| with(&object, IN_TEMPLATE, json!(bad)))
}

fn owned_by(object: &Value, owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    let reference = json!({"apiVersion": "apps/v1", "kind": owner["kind"], "name": name, "uid": uid, "controller": true});
    with(object, "/metadata/ownerReferences", json!([reference]))
}

/// A policy that forbids `bad` in a container, wherever the template is.
fn forbidding(name: &str, mut spec: Value) -> Value {
    let paths = [IN_POD, IN_TEMPLATE, "/spec/containers/1/bad"];
    spec["settings"]["always"] = json!(paths.map(|path| ["forbid", path]));
    validator(name, spec)
}

/// The policies that deny an object when this user creates it.
fn deniers(server: &Server, user: &str, object: &Value) -> Vec<&'static str> {
    let review = with(
        &creating(object, json!({})),
        "/request/userInfo/username",
        json!(user),
    );
    let message = server.validate(&review).message;
    let names = ["all", "pods", "requesters", "skips-middle"].into_iter();
    names
        .filter(|name| message.contains(&format!("{name}/rule")))
        .collect()
}

#[test]
fn an_old_violation_carries_only_from_a_real_judged_owner_through_a_controller() {
    let old = stored("Deployment", "old", Some(1));
    let set = owned_by(&stored("ReplicaSet", "set", Some(1)), &old);
    let clean = stored("ReplicaSet", "clean", None);
    let image = "/spec/template/spec/containers/0/image";
    let impostor = with(
        &owned_by(&stored("ReplicaSet", "impostor", Some(1)), &old),
        image,
        json!("evil"),
    );
    let server = server_with(&[
        forbidding("all", json!({})),
        forbidding("pods", json!({"match": {"kinds": ["Pod"]}})),
        forbidding("requesters", json!({"match": {"users": ["*"]}})),
        forbidding(
            "skips-middle",
            json!({"match": {"kinds": ["Pod", "Deployment"]}}),
        ),
    ])
    .state(&stream(&[
        old.clone(),
        set.clone(),
        clean.clone(),
        impostor.clone(),
    ]))
    .start();
    let bad = with(&pod(), IN_POD, json!(1));
    let by_controller =
        |object: &Value, owner: &Value| deniers(&server, CONTROLLER, &owned_by(object, owner));
    let everyone = ["all", "pods", "requesters", "skips-middle"];

    assert_eq!(by_controller(&bad, &set), ["pods", "requesters"]);
    assert_eq!(
        by_controller(&stored("ReplicaSet", "next", Some(1)), &old),
        ["requesters"]
    );
    assert_eq!(
        by_controller(&bad, &impostor),
        ["pods", "requesters", "skips-middle"]
    );

    assert_eq!(deniers(&server, "tenant", &owned_by(&bad, &set)), everyone);
    assert_eq!(
        by_controller(&bad, &with(&set, "/metadata/uid", json!("other"))),
        everyone
    );
    assert_eq!(
        by_controller(&bad, &stored("ReplicaSet", "gone", Some(1))),
        everyone
    );
    assert_eq!(by_controller(&bad, &clean), everyone);
    assert_eq!(
        by_controller(&bad, &old),
        everyone,
        "a Deployment makes no Pods"
    );
    assert_eq!(
        by_controller(&with(&pod(), IN_POD, json!(2)), &set),
        everyone
    );

    let injected = |sidecar| {
        with(
            &bad,
            "/spec/containers",
            json!([sidecar, bad["spec"]["containers"][0]]),
        )
    };
    assert_eq!(
        by_controller(&injected(json!({"name": "proxy"})), &set),
        ["pods", "requesters"]
    );
    assert_eq!(
        by_controller(&injected(json!({"name": "proxy", "bad": 1})), &set),
        everyone
    );
}

#[test]
fn an_owners_exception_covers_what_is_injected_into_its_pods() {
    let excepted = stored("Deployment", "legacy", None);
    let set = owned_by(&stored("ReplicaSet", "set", None), &excepted);
    let impostor = owned_by(&stored("ReplicaSet", "impostor", None), &excepted);
    let impostor = with(&impostor, "/spec/template/spec/hostname", json!("other"));
    let mut spec = excepting(json!({"names": ["legacy"]}), json!({}));
    spec["controllers"] = json!(["my-controller"]);
    let server = server_with(&[forbidding("all", spec)])
        .state(&stream(&[excepted, set.clone(), impostor.clone()]))
        .start();
    let bad = with(&pod(), IN_POD, json!(1));
    assert_eq!(
        deniers(&server, "my-controller", &owned_by(&bad, &set)),
        [""; 0]
    );
    assert_eq!(deniers(&server, CONTROLLER, &owned_by(&bad, &set)), ["all"]);
    assert_eq!(
        deniers(&server, "my-controller", &owned_by(&bad, &impostor)),
        ["all"]
    );
}
