//! Reading dumps, and states that are hard to hold still in a cluster.

use serde_json::{Value, json};
use usher_manifest::to_yaml;
use usher_testkit::{Output, Scratch};

use super::{column, squeezed, workload, workloads};

fn run(dump: &str, arguments: &[&str]) -> Output {
    let scratch = Scratch::new();
    workloads("--state", &scratch.write("dump.yaml", dump))
        .args(arguments)
        .run()
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "items": items, "kind": "List"}).to_string()
}

fn owned(mut object: Value, owner: &str, uid: &str) -> Value {
    object["metadata"]["uid"] = object["metadata"]["name"].clone();
    object["metadata"]["ownerReferences"] = json!([
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": uid, "controller": true}
    ]);
    object
}

#[test]
fn every_shape_of_dump_gives_the_same_list() {
    let pods = [workload("v1", "Pod", "a"), workload("v1", "Pod", "b")];
    let [a, b] = &pods;
    let bare = pods
        .each_ref()
        .map(|pod| json!({"metadata": pod["metadata"], "spec": pod["spec"]}));
    let spec = &a["spec"];
    let expected = run(&list(&pods), &[]).success().stdout;
    assert!(squeezed(&expected).ends_with("pod:default:a 0/1 Waiting - nginx:1.27 - -\npod:default:b 0/1 Waiting - nginx:1.27 - -\n"), "{expected}");
    for dump in [
        format!("{a}\n{b:#}\n"),
        format!("\u{FEFF}{}", list(&pods)),
        format!("---\n{}---\n# none\n---\n{}", to_yaml(a), to_yaml(b)),
        to_yaml(&json!({"apiVersion": "v1", "items": pods, "kind": "List"})),
        json!({"kind": "PodList", "apiVersion": "v1", "items": bare}).to_string(),
        json!({"items": bare, "kind": "PodList", "apiVersion": "v1"}).to_string(),
        format!(
            "kind: List\r\nitems:\r\n  - {a}\r\n# note\r\n  -\r\n    {b}\r\napiVersion: v1\r\n"
        ),
        format!(
            "kind: PodList\napiVersion: v1\nitems:\n- {{metadata: {{name: a}}, spec: &s {spec}}}\n- {{metadata: {{name: b}}, spec: *s}}\n"
        ),
        format!(
            "{a}{b}{}",
            json!({"apiVersion": "x.example/v1", "kind": "Box", "items": [workload("v1", "Pod", "c")]})
        ),
        format!(
            "{a}\n---\n{b}\n---\napiVersion: x.example/v1\nkind: Box\nitems:\n- {}\n",
            workload("v1", "Pod", "c")
        ),
    ] {
        assert_eq!(run(&dump, &[]).success().stdout, expected, "{dump}");
    }
}

#[test]
fn bad_dumps_and_ids_are_clear_errors() {
    let dump = list(&[workload("v1", "Pod", "a")]);
    for (dump, arguments, reason) in [
        (&dump[..dump.len() - 20], &[][..], "dump.yaml: line 1"),
        (
            "kind: List\nitems:\n- a: b\n",
            &[],
            "dump.yaml: line 3: not a Kubernetes object",
        ),
        (&dump, &["web"], "write kind:namespace:name"),
        (
            &dump,
            &["secret:default:a"],
            "unknown kind \"secret\": the workload kinds are pod, deployment",
        ),
        (&dump, &["STS:default:a"], "statefulset:default:a not found"),
        (
            &dump,
            &["pod:default:a", "-n", "shop"],
            "not in the namespace given by -n",
        ),
        (&dump, &["--watch"], "cannot be used with"),
    ] {
        run(dump, arguments).expect_code(2).failure(reason);
    }
}

#[test]
fn odd_owner_references_hide_nothing() {
    let set = |name| workload("apps/v1", "ReplicaSet", name);
    let pod = |name| workload("v1", "Pod", name);
    let dump = list(&[
        owned(set("a"), "b", "b"),
        owned(set("b"), "a", "a"),
        owned(pod("folded"), "b", "b"),
        owned(pod("of-a-namesake"), "b", "older"),
        owned(pod("orphan"), "gone", "gone"),
    ]);
    let listed = run(&dump, &["-o", "json"]).success().json();
    assert_eq!(
        column(&listed["workloads"], "name"),
        ["of-a-namesake", "orphan", "a"]
    );
}

#[test]
fn status_follows_each_kinds_own_fields() {
    let two = json!({"replicas": 2});
    let partition = json!({"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}});
    let half_way = json!({"readyReplicas": 2, "updatedReplicas": 1, "currentRevision": "a", "updateRevision": "b"});
    let cases = [
        (
            "Deployment",
            &two,
            json!({"observedGeneration": 1}),
            "0/2 NotObserved",
        ),
        (
            "Deployment",
            &two,
            json!({"replicas": 3, "updatedReplicas": 2, "readyReplicas": 2}),
            "2/2 Updating",
        ),
        (
            "Deployment",
            &two,
            json!({"conditions": [{"reason": "ProgressDeadlineExceeded"}]}),
            "0/2 Stalled",
        ),
        ("StatefulSet", &two, half_way.clone(), "2/2 Updating"),
        ("StatefulSet", &partition, half_way, "2/2 Ready"),
        (
            "DaemonSet",
            &json!({}),
            json!({"desiredNumberScheduled": 5, "updatedNumberScheduled": 5, "numberReady": 3}),
            "3/5 Waiting",
        ),
    ];
    for (kind, spec, mut status, expected) in cases {
        if status["observedGeneration"].is_null() {
            status["observedGeneration"] = json!(2);
        }
        let metadata = json!({"name": "a", "generation": 2});
        let object = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status});
        let table = squeezed(&run(&object.to_string(), &[]).success().stdout);
        assert!(table.contains(expected), "{object}: {table}");
    }
}

#[test]
fn a_jobs_pods_are_found_by_selector_and_their_text_stays_text() {
    let mut job = workload("batch/v1", "Job", "once");
    job["spec"]["selector"] = json!({"matchLabels": {"app": "once"}});
    job["spec"]["template"]["spec"]["containers"][0]["image"] = json!("a\u{1b}[2J\n::error::b");
    let mut pod = workload("v1", "Pod", "loose");
    pod["metadata"]["labels"] = json!({"app": "once"});
    let dump = list(&[job, pod, workload("v1", "Pod", "other")]);
    for arguments in [&[][..], &["job:default:once"]] {
        let table = run(&dump, arguments).success().stdout;
        assert!(
            table.contains(r"a\u{1b}[2J\n::error::b") && !table.contains('\u{1b}'),
            "{table}"
        );
    }
    let shown = run(&dump, &["job:default:once", "-o", "json"])
        .success()
        .json();
    assert_eq!(column(&shown["logSources"], "pod"), ["loose"]);
}
