//! The edges of the rules outside the pod spec, which random edits seldom reach.
//! Both the API server and `usher check` must give each case its verdict.

use serde_json::{Value, json};
use usher_testkit::ControlPlane;

use super::tally::Verdict;
use super::{check, try_create, try_update};

#[test]
fn each_rule_gives_its_reason_and_the_api_server_agrees() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("rules");
    let table = &usher_manifest::parse(include_str!("rules.yaml")).unwrap()[0];
    let mut cases = Vec::new();
    for case in table["create"].as_array().unwrap() {
        let mut object = minimal(&case[0], "web");
        json_patch::merge(&mut object, &case[1]);
        cases.push((case, try_create(&namespace, &object), object));
    }
    for (index, case) in table["update"].as_array().unwrap().iter().enumerate() {
        let mut old = namespace.create(&minimal(&case[0], &format!("old-{index}")));
        // Controllers write to it meanwhile.
        old["metadata"]["resourceVersion"].take();
        let mut object = old.clone();
        json_patch::merge(&mut object, &case[1]);
        let (verdict, review) = try_update(&namespace, &old, object);
        cases.push((case, verdict, review));
    }
    let results = check(cases.iter().map(|(_, _, input)| input));
    let faults: Vec<_> = (cases.iter().zip(&results))
        .filter(|((case, verdict, _), result)| !is_as_expected(case, verdict, result))
        .map(|((case, verdict, _), result)| {
            format!("{case}\n  {verdict:?}\n  {}", result["findings"])
        })
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn is_as_expected(case: &Value, verdict: &Verdict, result: &Value) -> bool {
    let findings = result["findings"].as_array().expect("findings");
    let Some(reason) = case[3].as_str() else {
        return matches!(verdict, Verdict::Accepted) && findings.is_empty();
    };
    let gives_reason = |finding: &Value| {
        finding["rule"] == case[2] && finding["message"].to_string().contains(reason)
    };
    matches!(verdict, Verdict::Refused(_))
        && result["allowed"] == false
        && findings.iter().any(gives_reason)
}

fn minimal(variant: &Value, name: &str) -> Value {
    let template = |restart_policy| {
        json!({
            "metadata": {"labels": {"app": name, "tier": "front"}},
            "spec": {"restartPolicy": restart_policy, "containers": [{"name": "app", "image": "nginx"}]},
        })
    };
    let (api_version, kind, spec) = match variant.as_str().expect("a kind") {
        "Job" => ("batch/v1", "Job", json!({"template": template("Never")})),
        "IndexedJob" => (
            "batch/v1",
            "Job",
            json!({"completionMode": "Indexed", "completions": 4, "suspend": true, "template": template("Never")}),
        ),
        kind @ "CronJob" => (
            "batch/v1",
            kind,
            json!({"schedule": "@yearly", "jobTemplate": {"spec": {"template": template("Never")}}}),
        ),
        kind @ "ReplicationController" => ("v1", kind, json!({"template": template("Always")})),
        "ClaimingSet" => {
            let mut set = minimal(&json!("StatefulSet"), name);
            let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
            set["spec"]["volumeClaimTemplates"] =
                json!([{"metadata": {"name": "data"}, "spec": spec}]);
            return set;
        }
        kind => (
            "apps/v1",
            kind,
            json!({"selector": {"matchLabels": {"app": name}}, "template": template("Always")}),
        ),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}
