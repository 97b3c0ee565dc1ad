//! A guest that misbehaves fails by name, on that request alone.

use serde_json::json;
use usher_testkit::{eventually, review};

use super::{creating, mutator, pod, policy, serve, told, with};

#[test]
fn each_misbehaviour_is_a_named_error_and_the_next_request_is_served() {
    let writes = ["/metadata/labels"];
    let server = serve(&[
        mutator(
            "bad",
            &writes,
            json!({"limits": {"timeout": "8s", "memory": "16Mi"}}),
        ),
        mutator("slow", &writes, json!({"limits": {"timeout": "250ms"}})),
    ]);
    for (name, step, cause) in [
        ("slow", json!(["spin"]), "it timed out after 250ms"),
        (
            "bad",
            json!(["hog"]),
            "it exceeded its memory limit of 16Mi",
        ),
        (
            "bad",
            json!(["trap"]),
            "it trapped: wasm trap: wasm `unreachable`",
        ),
        ("bad", json!(["recurse"]), "it trapped: wasm trap: "),
        (
            "bad",
            json!(["shout"]),
            "its reply is too large: over 1 MiB",
        ),
        ("bad", json!(["nag"]), "its reply is too large: over 10000"),
        ("bad", json!(["fail", "no answer"]), "no answer"),
        (
            "bad",
            json!(["garble", "/metadata/labels/a"]),
            "its reply is malformed",
        ),
        (
            "bad",
            json!(["set", "/spec/nodeName", "n"]),
            "it edited /spec/nodeName, which is outside",
        ),
        ("bad", json!(["set", "labels", 1]), "`labels` is not a path"),
        (
            "bad",
            json!(["get", {"kind": "Secret", "name": "a"}]),
            "it made a bad lookup",
        ),
    ] {
        let answer = server.mutate(&creating(&pod(), json!({name: [step]})));
        let answer = answer.expect_denied(&format!("policy {name} failed: {cause}"));
        assert!(answer.patch.is_empty());

        let next = creating(&pod(), json!({name: [["set", "/metadata/labels/a", "b"]]}));
        let next = server.mutate(&next).expect_allowed();
        assert_eq!(next.object["metadata"]["labels"], json!({"a": "b"}));
    }
}

#[test]
fn nothing_is_kept_between_calls() {
    let server = serve(&[mutator("a", &[], json!({}))]);
    for _ in 0..5 {
        let answer = server.mutate(&creating(&pod(), json!({"a": [["count"], ["count"]]})));
        assert_eq!(told(&answer), [0, 1]);
    }
}

#[test]
fn logs_are_capped() {
    let server = serve(&[mutator("a", &[], json!({}))]);
    server
        .mutate(&creating(&pod(), json!({"a": [["chatter"]]})))
        .expect_allowed();
    eventually("the guest's log", || server.log().contains("chatter"));
    assert!(server.log().matches("chatter ").count() * 8 <= 16 << 10);
}

#[test]
fn on_error_allow_drops_all_of_the_policys_edits_and_says_so() {
    let server = serve(&[mutator(
        "a",
        &["/metadata/labels"],
        json!({"onError": "allow"}),
    )]);
    let steps = json!({"a": [["set", "/metadata/labels/a", "b"], ["set", "/spec/x", 1]]});
    let answer = server.mutate(&creating(&pod(), steps)).expect_allowed();
    assert!(answer.patch.is_empty());
    assert!(
        answer.warnings[0].contains("policy a failed: it edited /spec/x"),
        "{answer:?}"
    );
}

#[test]
fn wasi_gives_no_environment_or_files_and_no_way_to_sleep() {
    let mut probe = policy(
        "w",
        "rogue-wasi",
        json!(null),
        json!({"limits": {"timeout": "1s"}}),
    );
    probe["spec"]["settings"].take();
    let server = serve(&[probe]);
    let named = |name| {
        server.validate(&review::create(&with(
            &pod(),
            "/metadata/name",
            json!(name),
        )))
    };
    named("sleep").expect_denied("policy w failed: it timed out after 1s");
    named("crash").expect_denied("policy w failed: it trapped: last words");
    let warnings = named("web").expect_allowed().warnings;
    assert!(
        warnings[0].ends_with("0 variables, 0 folders, 8 random bytes"),
        "{warnings:?}"
    );
}
