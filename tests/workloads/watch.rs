//! `--watch`.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_cluster::WatchEvent;
use usher_contract::WorkloadKind;
use usher_inventory::{Event, Tracker};
use usher_kubernetes::workloads::{WorkloadType, WorkloadTypes};
use usher_testkit::{ControlPlane, Daemon, Scratch, Signal};

use super::{workload, workloads};

/// The events so far, modifications aside, and the last `desired` of `web`.
fn seen(watch: &Daemon) -> (Vec<String>, Value) {
    let (mut events, mut desired) = (Vec::new(), Value::Null);
    for line in watch
        .log()
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        if line["type"] != "MODIFIED" {
            events.push(format!("{} {}", line["type"], line["workload"]["name"]).replace('"', ""));
        } else if line["workload"]["name"] == "web" {
            desired = line["workload"]["desired"].clone();
        }
    }
    events.sort();
    (events, desired)
}

#[test]
fn a_watch_merges_kinds_and_catches_up_after_a_restart() {
    let Some(mut plane) = ControlPlane::private().controllers().start() else {
        return;
    };
    let create = |plane: &ControlPlane, api_version, kind, name| {
        let mut object = workload(api_version, kind, name);
        object["metadata"]["namespace"] = json!("default");
        plane.create(&object);
    };
    let kubectl = |plane: &ControlPlane, line: &str| {
        drop(plane.kubectl().args(line.split(' ')).run().success())
    };
    create(&plane, "apps/v1", "Deployment", "web");
    create(&plane, "batch/v1", "CronJob", "yearly");
    let scratch = Scratch::new();
    let command = workloads("--kubeconfig", plane.kubeconfig()).args(["--watch", "-o", "json"]);
    let watch = command.spawn(&scratch.path().join("log"));
    watch.wait_until("the list", || {
        seen(&watch).0 == ["ADDED web", "ADDED yearly"]
    });
    create(&plane, "apps/v1", "DaemonSet", "agent");
    kubectl(&plane, "delete daemonset agent");
    kubectl(&plane, "scale deployment web --replicas=2");
    watch.wait_until("the changes", || {
        seen(&watch).0.len() == 4 && seen(&watch).1 == 2
    });

    plane.stop_api_server();
    watch.wait_until("a warning", || watch.log().contains("was interrupted"));
    // Stopped, so that it cannot see these happen.
    watch.signal(Signal::STOP);
    plane.restart_api_server();
    kubectl(&plane, "delete cronjob yearly");
    kubectl(&plane, "scale deployment web --replicas=3");
    create(&plane, "batch/v1", "CronJob", "later");
    watch.signal(Signal::CONT);
    watch.wait_until("the differences", || {
        seen(&watch).0.len() >= 6 && seen(&watch).1 == 3
    });
    let expected = [
        "ADDED agent",
        "ADDED later",
        "ADDED web",
        "ADDED yearly",
        "DELETED agent",
        "DELETED yearly",
    ];
    assert_eq!(seen(&watch).0, expected);
}

fn words(events: Vec<Event>) -> Vec<String> {
    (events
        .iter()
        .map(|(event, row)| format!("{event:?} {}", row.name)))
    .collect()
}

fn pod(name: &str, uid: &str) -> Value {
    let mut pod = workload("v1", "Pod", name);
    pod["metadata"]["uid"] = json!(uid);
    pod
}

fn started(now: Instant) -> Tracker {
    let mut tracker = Tracker::new(&WorkloadTypes::default());
    for kind in WorkloadTypes::default().all() {
        tracker.apply(kind.clone(), WatchEvent::Listed, now);
    }
    tracker
}

#[test]
fn a_new_list_gives_only_the_differences() {
    let now = Instant::now();
    let mut tracker = started(now);
    let mut list = |pods: &[(&str, &str)]| {
        let puts = pods
            .iter()
            .map(|(name, uid)| WatchEvent::Put(pod(name, uid)));
        let changes = [WatchEvent::Listing]
            .into_iter()
            .chain(puts)
            .chain([WatchEvent::Listed]);
        words(
            changes
                .flat_map(|change| {
                    tracker.apply(WorkloadType::BuiltIn(WorkloadKind::Pod), change, now)
                })
                .collect(),
        )
    };
    list(&[("same", "1"), ("gone", "2"), ("remade", "3")]);
    let events = list(&[("same", "1"), ("remade", "4"), ("new", "5")]);
    assert_eq!(
        events,
        [
            "Deleted remade",
            "Added remade",
            "Added new",
            "Deleted gone"
        ]
    );
}

#[test]
fn a_pod_has_a_row_only_while_its_owner_stays_missing() {
    let now = Instant::now();
    let mut tracker = started(now);
    let mut early = pod("early", "1");
    early["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "once"}]);
    assert!(
        tracker
            .apply(
                WorkloadType::BuiltIn(WorkloadKind::Pod),
                WatchEvent::Put(early),
                now
            )
            .is_empty()
    );
    let later = now + Duration::from_secs(60);
    assert_eq!(words(tracker.sweep(later)), ["Added early"]);
    let job = WatchEvent::Put(workload("batch/v1", "Job", "once"));
    assert_eq!(
        words(tracker.apply(WorkloadType::BuiltIn(WorkloadKind::Job), job, later)),
        ["Added once"]
    );
    assert_eq!(words(tracker.sweep(later)), ["Deleted early"]);
}
