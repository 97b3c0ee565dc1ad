//! Order, modes and `match`.

use serde_json::{Value, json};

use super::{
    creating, deployment, mutator, pod, serve, server_with, told, updating, validator, with,
};

#[test]
fn mutators_run_by_priority_then_name_on_each_others_result() {
    let order = ["/spec/order"];
    let server = serve(&[
        mutator("b", &order, json!({})),
        mutator("a", &order, json!({})),
        mutator("z", &order, json!({"priority": 1})),
    ]);
    let append = |name| json!(["append", "/spec/order", name]);
    let steps = json!({"z": [append("z")], "a": [append("a")], "b": [["tell", "/object/spec/order"], append("b")]});
    let answer = server.mutate(&creating(&pod(), steps));
    assert_eq!(told(&answer), [json!(["z", "a"])]);
    assert_eq!(
        answer.patch,
        [json!({"op": "add", "path": "/spec/order", "value": ["z", "a", "b"]})]
    );
}

#[test]
fn every_validator_reports_even_after_one_fails() {
    let server = serve(&[validator("a", json!({})), validator("b", json!({}))]);
    let steps = json!({"a": [["trap"]], "b": [["deny", "first"], ["deny", "second"]]});
    let answer = server.validate(&creating(&pod(), steps));
    answer
        .expect_denied("it trapped")
        .expect_denied("first")
        .expect_denied("second");
}

#[test]
fn warn_and_audit_neither_patch_nor_deny() {
    let server = serve(&[
        mutator("warns", &[""], json!({"mode": "warn"})),
        mutator("audits", &[""], json!({"mode": "audit"})),
    ]);
    for steps in [
        json!([["set", "/spec/x", 1]]),
        json!([["deny", "no"]]),
        json!([["trap"]]),
    ] {
        for (name, warnings) in [("warns", 1), ("audits", 0)] {
            let answer = server
                .mutate(&creating(&pod(), json!({name: steps})))
                .expect_allowed();
            assert!(answer.patch.is_empty());
            assert_eq!(answer.warnings.len(), warnings, "{answer:?}");
        }
    }
}

#[test]
fn each_key_of_match_narrows_the_requests() {
    let conditions = json!({
        "kinds": ["core/Pod"], "names": ["w*"], "namespaces": ["team-*"], "excludeNamespaces": ["team-x"],
        "namespaceSelector": {"matchLabels": {"env": "prod"}}, "objectSelector": {"matchLabels": {"app": "web"}},
        "users": ["dev*"], "groups": ["system:authenticated"],
    });
    let namespace = |name, env| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"env": env}}});
    let state = [
        ("team-a", "prod"),
        ("team-b", "test"),
        ("team-x", "prod"),
        ("other", "prod"),
    ];
    let server = server_with(&[validator("v", json!({"match": conditions}))])
        .state(&super::stream(
            &state.map(|(name, env)| namespace(name, env)),
        ))
        .start();
    let metadata = json!({"name": "web", "namespace": "team-a", "labels": {"app": "web"}});
    let object = with(&pod(), "/metadata", metadata.clone());
    let steps = json!({"v": [["forbid", "/spec/containers/0/image"]]});
    let matching = creating(&object, steps.clone());
    server.validate(&matching).expect_denied("forbidden");

    let changed = |path: &str, value: Value| with(&matching, &format!("/request/{path}"), value);
    for review in [
        creating(
            &with(&deployment(), "/metadata", metadata),
            json!({"v": [["trap"]]}),
        ),
        changed("name", json!("api")),
        changed("namespace", json!("other")),
        changed("namespace", json!("team-x")),
        changed("namespace", json!("team-b")),
        changed("object/metadata/labels", json!({})),
        changed("userInfo/username", json!("admin")),
        changed("userInfo/groups", json!(["guests"])),
    ] {
        server.validate(&review).expect_allowed();
    }

    let unlabelled = with(&object, "/metadata/labels", json!({}));
    let dodging = with(&unlabelled, "/spec/containers/0/image", json!("app:2"));
    server
        .validate(&updating(&object, &dodging, steps))
        .expect_denied("forbidden");

    let unknown = server
        .validate(&changed("namespace", json!("team-new")))
        .expect_allowed();
    assert!(
        unknown.warnings[0].contains("\"team-new\" is not known"),
        "{unknown:?}"
    );
}

#[test]
fn a_policy_is_not_run_without_a_field_that_it_said_it_needs() {
    let needs = json!({"kinds": ["*"], "reads": ["/spec"], "onlyWith": ["/metadata/labels/pin"]});
    let spinning = json!({"limits": {"timeout": "20ms"}, "settings": {"always": [["spin"]]}});
    let server =
        super::server_with(&[super::policy("v", "rogue-validator", needs, spinning)]).start();
    let (plain, mut pinned) = (super::pod(), super::pod());
    pinned["metadata"]["labels"] = json!({"pin": "a"});
    server
        .validate(&usher_testkit::review::create(&plain))
        .expect_allowed();
    server
        .validate(&usher_testkit::review::create(&pinned))
        .expect_denied("timed out");
    server
        .validate(&usher_testkit::review::update(&pinned, &plain))
        .expect_denied("timed out");
}
