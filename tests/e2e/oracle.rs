//! The API server as the judge of what `workload-spec` should say.

use std::fs;

use serde_json::Value;
use usher_testkit::{ControlPlane, repository};

#[test]
fn the_api_server_agrees_with_the_workload_spec_cases() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("oracle");
    let files = fs::read_dir(repository().join("policies/workload-spec/tests")).unwrap();
    let mut cases: Vec<Value> = files
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .flat_map(|text| usher_manifest::parse(&text).unwrap())
        .collect();
    // A dry run can only create, and only in a namespace that exists.
    cases.retain(|case| {
        case["oldObject"].is_null() && case["object"]["metadata"]["namespace"].is_null()
    });
    assert!(cases.len() > 50);

    let disagreements: Vec<_> = (cases.iter())
        .filter_map(|case| {
            let response = namespace.dry_run(&case["object"]);
            let agrees = match case["expect"]["allowed"] == true {
                true => response.is_success(),
                false => [400, 422].contains(&response.status),
            };
            (!agrees).then(|| {
                format!(
                    "{}: HTTP {} {}",
                    case["name"], response.status, response.body
                )
            })
        })
        .collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
