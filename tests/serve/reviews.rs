//! Recorded requests, and those that have tripped other webhooks.

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{Answer, Server, repository, review};

use super::serving;

const DEFAULTING: [&str; 6] = [
    "workload-labels",
    "selector",
    "restart-policy",
    "port-names",
    "pull-secrets",
    "node-pin",
];

/// Mutates, and asserts that sending the result again changes nothing.
fn settle(server: &Server, review: &Value) -> Answer {
    let answer = server.mutate(review).expect_allowed();
    let mut again = review.clone();
    again["request"]["object"] = answer.object.clone();
    assert_eq!(
        server.mutate(&again).expect_allowed().patch,
        [] as [Value; 0]
    );
    answer
}

#[test]
fn every_recorded_review_is_answered_and_settles() {
    let server = serving(&DEFAULTING).start();
    let mut untouched = Vec::new();
    for file in fs::read_dir(repository().join("tests/reviews")).unwrap() {
        let file = file.unwrap().file_name();
        let Some(name) = file.to_str().unwrap().strip_suffix(".json") else {
            continue;
        };
        let review = review::recorded(name);
        if settle(&server, &review).patch.is_empty() {
            untouched.push(name.to_owned());
        }
        assert!(server.validate(&review).expect_allowed().patch.is_empty());
    }
    untouched.sort();
    assert_eq!(
        untouched,
        [
            "deployment-delete",
            "deployment-scale",
            "pod-ephemeralcontainers",
            "replicaset-create-owned"
        ]
    );
}

#[test]
fn awkward_objects_are_patched_and_lose_nothing() {
    let server = serving(&DEFAULTING).start();
    let mut review = review::recorded("deployment-create");
    let object = &mut review["request"]["object"];
    object["metadata"]["namespace"] = json!("");
    object["metadata"]["labels"] = Value::Null;
    object["spec"]["newerThanUsher"] = json!({"a/b~c": u64::MAX});
    object["spec"]["template"]["metadata"] = Value::Null;
    let pod = &mut object["spec"]["template"]["spec"];
    pod["imagePullSecrets"] = json!([{}]);
    pod["containers"][0]["ports"] =
        json!([{"containerPort": 53, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}]);

    let spec = &settle(&server, &review).object["spec"];
    let selector = json!({"workload.user.cattle.io/workloadselector": "deployment-shop-checkout"});
    assert_eq!(spec["selector"]["matchLabels"], selector);
    assert_eq!(spec["template"]["metadata"]["labels"], selector);
    assert_eq!(spec["newerThanUsher"], json!({"a/b~c": u64::MAX}));
    let ports = &spec["template"]["spec"]["containers"][0]["ports"];
    assert_eq!([&ports[0]["name"], &ports[1]["name"]], ["tcp53", "udp53"]);
}

#[test]
fn a_second_invocation_sees_the_container_that_another_webhook_added() {
    let server = serving(&["port-names"]).start();
    let mut review = review::recorded("deployment-create");
    let mut object = server.mutate(&review).object;
    let containers = object["spec"]["template"]["spec"]["containers"]
        .as_array_mut()
        .unwrap();
    containers.insert(
        0,
        json!({"name": "proxy", "image": "proxy", "ports": [{"containerPort": 15001}]}),
    );
    review["request"]["object"] = object;
    let path = "/spec/template/spec/containers/0/ports/0/name";
    assert_eq!(
        settle(&server, &review).patch,
        [json!({"op": "add", "path": path, "value": "tcp15001"})]
    );
}

#[test]
fn a_denial_lists_every_violation_yet_a_finalizer_can_go() {
    let server = serving(&["workload-spec", "selector"]).start();
    let mut object = server.mutate(&review::recorded("deployment-create")).object;
    let containers = &mut object["spec"]["template"]["spec"]["containers"];
    containers[0]["name"] = json!("Not_Valid");
    containers[1]["ports"][0]["containerPort"] = json!(70000);
    let denial = server
        .validate(&review::create(&object))
        .expect_denied("2 violations:\n- workload-spec/");
    for field in [
        "containers[0].name: ",
        "containers[1].ports[0].containerPort: ",
    ] {
        assert!(denial.message.contains(field), "{}", denial.message);
    }
    assert_eq!(denial.response["status"]["code"], 403);
    assert!(server.log().contains("denied") && !server.log().contains("Not_Valid"));

    object["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    let mut held = object.clone();
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let release = review::update(&held, &object);
    assert!(server.mutate(&release).expect_allowed().patch.is_empty());
    server.validate(&release).expect_allowed();
}
