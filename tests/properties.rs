//! What holds for every workload under the default set of policies.

mod workloads;

use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use usher_contract::WorkloadKind;
use usher_pipeline::{Pipeline, Request};

use crate::in_process::{default_set, mutate, request, with_state};

static CLUSTER: LazyLock<Pipeline> =
    LazyLock::new(|| with_state(&default_set(), Some(workloads::cluster())));

fn for_every_workload(property: impl Fn(&Value)) {
    LazyLock::force(&CLUSTER);
    let mut runner = TestRunner::new(Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::default()
    });
    let result = runner.run(&workloads::any_workload(), |manifest| {
        property(&manifest);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}

/// The request's object with the patch applied as the API server applies it.
fn patched(pipeline: &Pipeline, request: &Request) -> Value {
    let verdict = mutate(pipeline, request);
    assert!(verdict.allowed(), "{:?}", verdict.findings);
    let patch: json_patch::Patch =
        serde_json::from_value(json!(verdict.patch)).expect("a JSON Patch");
    let mut object = request.object().unwrap_or_default().into_owned();
    json_patch::patch(&mut object, &patch).expect("the patch applies");
    assert_eq!(
        Some(&object),
        verdict.object.as_ref().or(request.object().as_deref())
    );
    object
}

fn created(manifest: &Value) -> Value {
    patched(&CLUSTER, &request("create", manifest, None))
}

fn template(object: &Value) -> &Value {
    let kind = WorkloadKind::ALL
        .into_iter()
        .find(|kind| object["kind"] == kind.name());
    (kind.and_then(|kind| object.pointer(kind.template_path()))).expect("a workload")
}

/// Null and `""` are absent values, and a list may grow at its end.
fn assert_kept(written: &Value, result: &Value, path: &str) {
    match written {
        Value::Object(members) => {
            for (key, member) in members {
                assert!(result.get(key).is_some(), "{path}/{key} is gone");
                assert_kept(member, &result[key], &format!("{path}/{key}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_kept(item, &result[index], &format!("{path}/{index}"));
            }
        }
        Value::Null => {}
        _ if written == "" && path.ends_with("/name") => {}
        _ if written == "Always" && path.ends_with("/restartPolicy") => {}
        _ if written == "{}" && path.ends_with("/state") => {}
        _ => assert_eq!(written, result, "at {path}"),
    }
}

#[test]
fn what_was_written_survives_with_unknown_fields_and_large_integers() {
    for_every_workload(|manifest| {
        let result = created(manifest);
        assert_kept(manifest, &result, "");
        let restart = |object| &template(object)["spec"]["restartPolicy"];
        if manifest["apiVersion"] != "batch/v1" && !restart(manifest).is_null() {
            assert_eq!(restart(manifest), restart(&result));
        }
    });
}

#[test]
fn a_second_pass_changes_nothing() {
    for_every_workload(|manifest| {
        let again = mutate(&CLUSTER, &request("again", &created(manifest), None));
        assert_eq!(json!(again.patch), json!([]));
        assert!(again.findings.is_empty(), "{:?}", again.findings);
    });
}

#[test]
fn sending_the_manifest_again_restores_the_stored_object() {
    // With nothing left to look up, no default can be worked out again.
    let emptied = with_state(&CLUSTER, Some(Vec::new()));
    for_every_workload(|manifest| {
        let (mut stored, mut manifest) = (created(manifest), manifest.clone());
        if let Some(stem) = stored["metadata"]["generateName"].as_str() {
            manifest["metadata"]["name"] = json!(format!("{stem}x7k2p"));
            stored["metadata"]["name"] = manifest["metadata"]["name"].clone();
        }
        let update = request("update", &manifest, Some(&stored));
        assert_eq!(patched(&emptied, &update), stored);
    });
}

#[test]
fn an_older_workload_keeps_its_pod_spec_through_a_new_image() {
    for_every_workload(|manifest| {
        let text = manifest.to_string().replace("nginx", "r.example/next");
        let update = request(
            "update",
            &serde_json::from_str(&text).unwrap(),
            Some(manifest),
        );
        let pod_spec = |object: &Value| {
            let mut spec = template(object)["spec"].clone();
            // No Job was ever stored with `Always`.
            spec["restartPolicy"].take();
            spec
        };
        let result = patched(&CLUSTER, &update);
        assert_eq!(pod_spec(&result), pod_spec(&update.object().unwrap()));
    });
}

fn port_names(object: &Value) -> Vec<&str> {
    let items = |value| Value::as_array(value).into_iter().flatten();
    let spec = &template(object)["spec"];
    (items(&spec["containers"]).chain(items(&spec["initContainers"])))
        .flat_map(|container| items(&container["ports"]))
        .map(|port| port["name"].as_str().unwrap_or_default())
        .collect()
}

#[test]
fn every_port_gets_a_name_of_its_own() {
    for_every_workload(|manifest| {
        let result = created(manifest);
        let names = port_names(&result);
        for (written, name) in port_names(manifest).iter().zip(&names) {
            assert!((1..=15).contains(&name.len()), "{name:?}");
            let uses = names.iter().filter(|other| *other == name).count();
            assert!(uses == 1 || !written.is_empty(), "{names:?}");
        }
    });
}

#[test]
fn every_selector_is_valid_and_selects_its_template() {
    for_every_workload(|manifest| {
        let result = created(manifest);
        let selector = match result["kind"].as_str().unwrap() {
            "Pod" | "Job" | "CronJob" => return,
            "ReplicationController" => &result["spec"]["selector"],
            _ => &result["spec"]["selector"]["matchLabels"],
        };
        let labels = selector.as_object().unwrap();
        assert!(!labels.is_empty());
        for (key, value) in labels {
            assert!(value.as_str().unwrap().len() <= 63, "{value}");
            assert_eq!(&template(&result)["metadata"]["labels"][key], value);
        }
    });
}

#[test]
fn two_creations_under_generate_name_never_share_a_selector() {
    for stem in ["web-".to_owned(), "w".repeat(200)] {
        let manifest = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generateName": stem}});
        let [first, second] =
            ["first", "second"].map(|uid| patched(&CLUSTER, &request(uid, &manifest, None)));
        assert_ne!(first["spec"]["selector"], second["spec"]["selector"]);
    }
}
