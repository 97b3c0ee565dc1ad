//! Memory and lookup time as a real cluster fills with Secrets and ConfigMaps.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, collection_path, review};

use crate::measure::Target::AtMost;
use crate::measure::{Row, print_targets, table};
use crate::process::Cores;
use crate::scenarios::{Case, Scenario};
use crate::{Options, Result, peers};

const WRITERS: usize = 4;
/// These are neighbours in the list, and so share one page of 100 MB.
const LARGE_SECRETS: usize = 100;

/// Every start is a cold one, since compiling is part of what memory must cover.
pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let (mut planes, mut rows) = (Vec::new(), Vec::new());
    for count in [100, 10_000] {
        let plane = ControlPlane::private().start();
        let plane = plane.ok_or("this part needs etcd, kube-apiserver and kubectl")?;
        fill(&plane, count);
        let server = peers::cold_usher(cores)
            .kubeconfig(plane.kubeconfig())
            .start();
        let name = format!("`/validate`, {count} Secrets and {count} ConfigMaps");
        rows.push(Row::new(name, server, scenario(count)));
        planes.push(plane);
    }
    let measured = table("In a cluster, after a cold start", &rows, cores, options)?;
    let (Some(small), Some(large)) = (&measured[0].usage, &measured[1].usage) else {
        return Err("no memory was measured".into());
    };
    let slowing = (large.cpu_per_request).div_duration_f64(small.cpu_per_request);
    print_targets(&[
        ("Peak MiB with 10,000", large.memory.peak_mib, AtMost(100.0)),
        // A tenth is what two runs of one scenario differ by.
        ("CPU/request with 10,000, over 100", slowing, AtMost(1.1)),
    ]);
    Ok(())
}

fn fill(plane: &ControlPlane, count: usize) {
    let create = |index: usize, kind: &str| {
        let is_large = kind == "Secret" && (100..100 + LARGE_SECRETS).contains(&index);
        let value = "abcd".repeat(if is_large { 250_000 } else { 250 });
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name(index)}, "data": {"key": value}});
        let response = plane
            .api()
            .post(&collection_path(&object, Some("default")), &object);
        assert!(response.is_success(), "{response:?}");
    };
    std::thread::scope(|threads| {
        for writer in 0..WRITERS {
            let share = (writer..count).step_by(WRITERS);
            threads.spawn(move || {
                for index in share {
                    create(index, "Secret");
                    create(index, "ConfigMap");
                }
            });
        }
    });
}

fn name(index: usize) -> String {
    format!("settings-{index:05}")
}

/// Pods that name a Secret and a ConfigMap from all over the cache.
fn scenario(count: usize) -> Scenario {
    let case = |index| Case {
        review: pod_using(&name(index * count / 100)),
        is_right: |answer| answer.allowed && !answer.warnings.concat().contains("settings-"),
    };
    Scenario {
        path: "/validate".to_owned(),
        cases: (0..100).map(case).collect(),
        controls: vec![Case {
            review: pod_using("settings-absent"),
            is_right: |answer| {
                (answer
                    .warnings
                    .iter()
                    .filter(|w| w.contains("settings-absent")))
                .count()
                    == 2
            },
        }],
    }
}

fn pod_using(name: &str) -> Value {
    let from = json!([{"secretRef": {"name": name}}, {"configMapRef": {"name": name}}]);
    review::create(&json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default"},
        "spec": {"containers": [{"name": "app", "image": "app:1", "envFrom": from}]},
    }))
}
