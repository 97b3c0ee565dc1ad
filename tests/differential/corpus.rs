//! Manifests that people wrote.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Namespace, corpus};

use super::tally::Tally;
use super::{check, seeds, try_create};

const KINDS: [&str; 8] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
];

#[test]
fn every_workload_of_the_corpus_gets_the_api_servers_verdict() {
    let (Some(corpus), Some(plane)) = (corpus(), ControlPlane::shared()) else {
        return;
    };
    let namespace = plane.namespace("corpus");
    let mut cases = Vec::new();
    for file in files(&corpus.join("manifests")) {
        for mut workload in workloads(&file) {
            make_room(&namespace, &mut workload);
            cases.push((file.display().to_string(), workload));
        }
    }
    let mut tally = Tally::default();
    let results = check(cases.iter().map(|(_, workload)| workload));
    for ((file, workload), result) in cases.iter().zip(results) {
        tally.add(file, &try_create(&namespace, workload), &result);
    }
    println!("{tally}");
    assert!(
        tally.accepted > 100 && tally.refused > 0,
        "the corpus is incomplete"
    );
    assert_eq!(tally.forbidden, 0, "some workloads got no verdict");
    assert!(
        tally.false_denials.is_empty(),
        "valid workloads were denied"
    );
    assert_eq!(tally.caught(), tally.refused, "refusals were missed");
}

fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path.to_owned()];
    };
    entries
        .flat_map(|entry| files(&entry.expect("a readable folder").path()))
        .collect()
}

/// The workloads in a file, as far as it is YAML: a few are templates.
fn workloads(file: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(file).expect("a readable file");
    let (documents, _) = usher_manifest::read(&text);
    let objects = documents.into_iter().flat_map(|document| {
        let items = document.value["items"].as_array().cloned();
        items.unwrap_or_else(|| vec![document.value])
    });
    objects
        .filter(|object| KINDS.iter().any(|kind| object["kind"] == *kind))
        .collect()
}

/// Moves a workload to the test's namespace, and creates its ServiceAccount there.
fn make_room(namespace: &Namespace, workload: &mut Value) {
    if let Some(own) = workload.pointer_mut("/metadata/namespace") {
        *own = json!(namespace.name());
    }
    let path = format!("{}/serviceAccountName", seeds::pod_spec_path(workload));
    if let Some(name) = workload.pointer(&path) {
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}});
        // It may exist already. If it is needed and missing, the workload gets no verdict.
        namespace.try_create(&account);
    }
}
