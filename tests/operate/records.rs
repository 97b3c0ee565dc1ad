//! The log, audit annotations, and the series of policies that are gone.

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Scratch, eventually};

use super::{creating, metric};
use crate::host::{mutator, pod, serve, server_with, validator};

#[test]
fn every_line_is_json_and_a_requests_lines_have_its_uid() {
    let policies = [validator("a", json!({})), validator("b", json!({}))];
    let server = server_with(&policies).arg("--log-format=json").start();
    let review = creating("w\"e\nb", json!({"a": [["deny", "no"]], "b": [["trap"]]}));
    server.validate(&review).expect_denied("a/rule: no");
    let log = server.log();
    let lines = (log.lines()).map(|line| serde_json::from_str::<Value>(line).expect(line));
    let messages: Vec<_> = (lines.filter(|line| line["uid"] == review["request"]["uid"]))
        .map(|line| line["message"].clone())
        .collect();
    assert_eq!(messages, ["policy failed", "denied"]);
}

#[test]
fn audit_annotations_are_bounded() {
    let server = serve(&[validator("p", json!({"mode": "audit"}))]);
    let steps = vec![json!(["deny", "é".repeat(1000)]); 100];
    let answer = server.validate(&creating("web", json!({"p": steps})));
    let audited = answer.response["auditAnnotations"]["audited"]
        .as_str()
        .unwrap();
    assert!(
        audited.len() < 5000 && audited.ends_with("…\nand 92 more"),
        "{audited}"
    );
    let quiet = server.validate(&creating("web", json!({})));
    assert_eq!(quiet.response.get("auditAnnotations"), None);
}

#[test]
fn audit_annotations_reach_the_api_servers_audit_log() {
    let files = Scratch::new();
    let rules =
        json!([{"level": "Metadata", "verbs": ["create"], "resources": [{"resources": ["pods"]}]}]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    let (policy, log) = (
        files.write("policy", policy.to_string()),
        files.write("log", ""),
    );
    let plane = ControlPlane::private()
        .api_server_arg(&format!("--audit-policy-file={}", policy.display()))
        .api_server_arg(&format!("--audit-log-path={}", log.display()));
    let Some(plane) = plane.start() else {
        return;
    };
    let denies = json!({"always": [["deny", "no"]]});
    let labels = json!({"settings": {"always": [["set", "/metadata/labels/a", "b"]]}});
    let server = serve(&[
        mutator("labels", &["/metadata/labels"], labels),
        validator("trial", json!({"mode": "audit", "settings": denies})),
        validator(
            "waived",
            json!({"exceptions": [{"match": {}, "reason": "legacy"}], "settings": denies}),
        ),
        validator(
            "strict",
            json!({"match": {"names": ["web"]}, "settings": denies}),
        ),
    ]);
    let namespace = plane.namespace("audit");
    let _webhooks = namespace.webhook(&server).register();
    assert!(
        namespace
            .try_create(&pod())
            .body
            .contains("strict/rule: no")
    );
    let expected = [
        r#"/defaulted-by":"labels""#,
        r#"/audited":"trial/rule: no""#,
        r#"/excepted":"waived/rule: no (excepted: legacy)""#,
        r#"/denied":"strict/rule: no""#,
    ];
    eventually("the audit event", || {
        let events = fs::read_to_string(&log).unwrap();
        (events.lines()).any(|event| expected.iter().all(|text| event.contains(text)))
    });
}

#[test]
fn a_removed_policy_loses_its_series() {
    let kept = validator("kept", json!({}));
    let server = serve(&[kept.clone(), validator("gone", json!({}))]);
    let answer = server.validate(&creating("web", json!({"gone": [["trap"]]})));
    answer.expect_denied("gone failed");
    let is_listed = || server.admin().get("/metrics").body.contains("\"gone\"");
    assert!(is_listed());
    server.files().write("config.yaml", kept.to_string());
    server.wait_until("its series to go", || !is_listed());
    let count = r#"usher_policy_duration_seconds_count{policy="kept"}"#;
    assert_eq!(metric(&server, count), Some(1.0));
}
