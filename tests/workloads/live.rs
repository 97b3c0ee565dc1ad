//! The list and the detail view, with real controllers.

use serde_json::{Value, json};
use usher_testkit::{Command, ControlPlane, Namespace, Scratch, eventually, eventually_ok};

use super::{column, squeezed, workload, workloads};

fn live(namespace: &Namespace) -> Command {
    workloads("--kubeconfig", namespace.plane().kubeconfig()).args(["-n", namespace.name()])
}

fn wait_for_rows(namespace: &Namespace, rows: &[&str]) {
    eventually_ok("the rows", || {
        let table =
            squeezed(&live(namespace).run().success().stdout).replace(namespace.name(), "NS");
        let lines: Vec<_> = table.lines().skip(1).collect();
        let fits = lines.len() == rows.len()
            && lines
                .iter()
                .zip(rows)
                .all(|(line, row)| line.starts_with(row));
        fits.then_some(()).ok_or(table.clone())
    });
}

/// Does the kubelet's part.
fn make_ready(namespace: &Namespace, pod: &Value) {
    let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    let path = format!("{}/status", namespace.path(pod));
    namespace.plane().api().patch(&path, &status).success();
}

fn ageless(command: Command) -> String {
    let text = command.args(["-o", "json"]).run().success().stdout;
    text.lines()
        .filter(|line| !line.contains("\"age\""))
        .collect()
}

#[test]
fn all_kinds_are_one_list_and_a_dump_says_the_same() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("workloads");
    let mut old = workload("apps/v1", "Deployment", "web");
    old["metadata"]["labels"] = json!({"release": "shop", "chart": "web-1.0"});
    old["spec"]["replicas"] = json!(2);
    let mut new = workload("apps/v1", "StatefulSet", "db");
    new["metadata"]["labels"] =
        json!({"app.kubernetes.io/instance": "shop", "helm.sh/chart": "db-2.0"});
    let mut agent = workload("apps/v1", "DaemonSet", "agent");
    agent["spec"]["template"]["spec"]["nodeSelector"] = json!({"disk": "none"});
    for object in [
        old,
        new,
        agent,
        workload("apps/v1", "ReplicaSet", "set"),
        workload("v1", "ReplicationController", "old"),
        workload("batch/v1", "Job", "once"),
        workload("batch/v1", "CronJob", "yearly"),
        workload("v1", "Pod", "bare"),
    ] {
        namespace.create(&object);
    }
    namespace
        .kubectl()
        .args(["create", "job", "now", "--from=cronjob/yearly"])
        .run()
        .success();
    eventually("the Pods", || namespace.list("v1", "Pod").len() == 8);
    let pods = namespace.list("v1", "Pod");
    make_ready(&namespace, &pods[1]);
    make_ready(&namespace, &pods[7]);
    wait_for_rows(
        &namespace,
        &[
            "pod:NS:bare 0/1 Waiting - nginx:1.27 - ",
            "deployment:NS:web 1/2 Waiting shop/web-1.0 nginx:1.27 - ",
            "replicaset:NS:set 0/1 Waiting",
            "replicationcontroller:NS:old 0/1 Waiting",
            "daemonset:NS:agent 0/0 Ready - nginx:1.27 disk=none ",
            "statefulset:NS:db 1/1 Ready shop/db-2.0",
            "job:NS:once 0/1 Waiting",
            "cronjob:NS:yearly - Suspended - nginx:1.27",
        ],
    );
    let scratch = Scratch::new();
    for format in ["json", "yaml"] {
        eventually("a dump like the cluster", || {
            let dump = namespace
                .kubectl()
                .args(["get", "all", "-o", format])
                .run()
                .success();
            ageless(workloads("--state", &scratch.write("dump", dump.stdout)))
                == ageless(live(&namespace))
        });
    }
}

#[test]
fn a_pod_leads_to_its_deployment_in_full() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("detail");
    let mut web = workload("apps/v1", "Deployment", "web");
    web["spec"]["replicas"] = json!(2);
    web["spec"]["template"]["spec"]["hostPID"] = json!(true);
    web["spec"]["template"]["spec"]["initContainers"] =
        json!([{"name": "setup", "image": "busybox:1"}]);
    namespace.create(&web);
    for (name, selector) in [
        ("front", json!({"app": "web"})),
        ("other", json!({"app": "db"})),
        ("manual", json!({})),
    ] {
        let spec = json!({"selector": selector, "ports": [{"port": 80}]});
        namespace.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}));
    }
    eventually("the Pods", || namespace.list("v1", "Pod").len() == 2);
    let pods = namespace.list("v1", "Pod");
    let (name, uid) = (
        pods[0]["metadata"]["name"].as_str().unwrap(),
        &pods[0]["metadata"]["uid"],
    );
    for (reason, level, uid) in [
        ("back-off", "Warning", uid),
        ("pulled", "Normal", uid),
        ("stale", "Warning", &json!("older")),
    ] {
        namespace.create(&json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": reason}, "type": level, "reason": reason,
            "involvedObject": {"kind": "Pod", "namespace": namespace.name(), "name": name, "uid": uid},
        }));
    }
    make_ready(&namespace, &pods[0]);
    wait_for_rows(&namespace, &["deployment:NS:web 1/2 Waiting"]);

    let id = format!("Pod:{}:{name}", namespace.name());
    let shown = live(&namespace)
        .args([&id, "-o", "json"])
        .run()
        .success()
        .json();
    assert_eq!(shown["id"], format!("deployment:{}:web", namespace.name()));
    assert_eq!(shown["rollout"]["state"], "waiting for Pods");
    assert_eq!(column(&shown["pods"]["Running"], "name"), [name]);
    assert_eq!(column(&shown["pods"]["Pending"], "name").len(), 1);
    assert_eq!(column(&shown["events"], "reason"), ["back-off"]);
    assert_eq!(
        column(&shown["containers"], "image"),
        ["busybox:1", "nginx:1.27"]
    );
    assert_eq!(column(&shown["services"], "name"), ["front"]);
    assert_eq!(
        shown["logSources"][0],
        json!({"pod": name, "containers": ["setup", "main"]})
    );
    assert_eq!(
        column(&shown["findings"], "path"),
        ["/spec/template/spec/hostPID"]
    );
    let table = squeezed(&live(&namespace).arg(&id).run().success().stdout);
    for line in [
        "Rollout: waiting for Pods (1 of 2 Pods are ready)",
        "front ClusterIP 80/TCP",
        "warn pod-security/",
    ] {
        assert!(table.contains(line), "{table}");
    }
    let scratch = Scratch::new();
    let dump = namespace
        .kubectl()
        .args(["get", "all,events,sa", "-o", "yaml"])
        .run()
        .success();
    let dumped = workloads("--state", &scratch.write("dump", dump.stdout));
    assert_eq!(ageless(dumped.arg(&id)), ageless(live(&namespace).arg(&id)));

    make_ready(&namespace, &pods[1]);
    wait_for_rows(&namespace, &["deployment:NS:web 2/2 Ready"]);
    namespace
        .kubectl()
        .args(["set", "image", "deploy/web", "main=nginx:1.28"])
        .run()
        .success();
    wait_for_rows(&namespace, &["deployment:NS:web 2/2 Updating - nginx:1.28"]);
}

#[test]
fn a_forbidden_kind_gives_a_warning_and_a_partial_result() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("partial");
    namespace.create(&workload("apps/v1", "Deployment", "web"));
    namespace.create(&workload("batch/v1", "CronJob", "hidden"));
    for command in [
        "create serviceaccount reader".to_owned(),
        "create role reader --verb=get,list,watch --resource=po,deploy,rs,rc,ds,sts,jobs"
            .to_owned(),
        format!(
            "create rolebinding reader --role=reader --serviceaccount={}:reader",
            namespace.name()
        ),
    ] {
        namespace.kubectl().args(command.split(' ')).run().success();
    }
    let kubeconfig = plane.kubeconfig_with_token(&namespace.token("reader"));
    let reader = || workloads("--kubeconfig", &kubeconfig).args(["-n", namespace.name()]);
    let listed = eventually_ok("the role", || {
        let listed = reader().args(["-o", "json"]).run().success().json();
        let is_granted = column(&listed["gaps"], "kind") == ["CronJob"];
        is_granted.then(|| listed.clone()).ok_or(listed)
    });
    assert_eq!(listed["partial"], true);
    assert!(
        column(&listed["workloads"], "name").contains(&"web"),
        "{listed}"
    );
    let table = reader().run().success();
    assert!(
        table.stderr.contains("warning: cannot list CronJob"),
        "{table}"
    );
    assert!(
        table.stdout.contains("This result is partial: CronJob"),
        "{table}"
    );
    let detail = reader()
        .arg(format!("deploy:{}:web", namespace.name()))
        .run()
        .success();
    assert!(detail.stdout.contains("Services: unknown"), "{detail}");
    reader()
        .arg(format!("cj:{}:hidden", namespace.name()))
        .run()
        .expect_code(2)
        .failure("forbidden");

    let scratch = Scratch::new();
    let watch = reader().arg("--watch").spawn(&scratch.path().join("log"));
    watch.wait_until("the first list", || {
        watch.log().contains("This result is partial: CronJob")
    });
    assert!(watch.log().contains(":web "), "{}", watch.log());
}
