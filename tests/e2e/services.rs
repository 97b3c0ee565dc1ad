//! Services that workloads ask for, kept by the chart's replicas with the chart's rights.

use serde_json::{Value, json};
use usher_testkit::{
    AuditLog, ControlPlane, Namespace, Port, Release, Replica, Signal, eventually, eventually_ok,
};

use super::fixtures::bare;
use crate::support::usher;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/usher-system/leases/usher";

#[test]
fn the_leader_keeps_the_services_that_workloads_ask_for() {
    let audit = AuditLog::default();
    let Some(plane) = audit.attach(ControlPlane::private().controllers()).start() else {
        return;
    };
    let ports = [(); 3].map(|()| Port::reserve());
    let values = [
        "services.enabled=true",
        "services.types={ClusterIP,NodePort}",
        "shutdownDelay=0",
    ];
    let Some(release) = Release::install(&plane, ports[0].address(), &values) else {
        return;
    };
    let start = |at: usize| release.start(&plane, &usher(), ports[at].address());
    let shop = plane.namespace("shop");
    // Older than Usher, so no policy has seen it.
    shop.create(&with_selector(asking(
        "Deployment",
        "early",
        "LoadBalancer",
    )));
    let first = start(1);
    eventually("a leader", || has_led(&first));
    let webhook = start(0);

    refuses_what_cannot_have_a_service(&shop);
    shop.dry_run(&asking("Deployment", "dry", "ClusterIP"))
        .success();
    follows_a_deployment(&shop);
    serves_every_kind_with_a_selector(&shop);
    leaves_a_foreign_service_alone(&shop);
    assert!(warning(&shop, "early").contains("ClusterIP or NodePort"));
    assert!(!has_led(&webhook), "only one replica leads");

    first.signal(Signal::TERM);
    assert!(first.wait().success());
    let holder = plane.api().get(LEASE).success()["spec"]["holderIdentity"].take();
    assert!(
        holder.as_str().is_none_or(|it| !first.log().contains(it)),
        "it is released"
    );
    eventually("the other replica to lead", || has_led(&webhook));
    let writes = |name| {
        let calls = audit.calls(Release::USER).into_iter();
        calls
            .filter(|(_, call)| call.contains(&format!("/services/{name}?")))
            .count()
    };
    shop.create(&asking("Deployment", "late", "ClusterIP"));
    service(&shop, "late", |_| true);
    assert!(
        warning(&shop, "taken").contains("left alone"),
        "still one Event"
    );
    assert_eq!(
        writes("db"),
        0,
        "a Service that is in step is not written again"
    );
    assert!(writes("web") > 0);
    let names: Vec<_> = (shop.list("v1", "Service").iter())
        .map(|service| service["metadata"]["name"].clone())
        .collect();
    assert_eq!(names, ["agent", "db", "job", "late", "old", "set", "taken"]);

    // A leader that hangs cannot release the Lease, which has to expire.
    let third = start(2);
    webhook.signal(Signal::STOP);
    eventually("a third replica to lead", || has_led(&third));
    webhook.signal(Signal::CONT);
    eventually("a step down", || {
        webhook.log().contains("no longer leading")
    });
    audit.expect_nothing_forbidden(Release::USER);
}

#[test]
fn the_controller_needs_a_cluster() {
    let server = usher().serve().arg("--manage-services").spawn();
    assert_eq!(server.wait().code(), Some(2));
    assert!(server.log().contains("--manage-services needs a cluster"));
}

fn has_led(replica: &Replica) -> bool {
    replica.log().contains("\"leading\"")
}

fn asking(kind: &str, name: &str, service_type: &str) -> Value {
    let mut workload = bare(kind, name);
    workload["metadata"]["annotations"] = json!({"usher.dev/service": service_type});
    workload
}

fn with_selector(mut workload: Value) -> Value {
    let labels = json!({"app": workload["metadata"]["name"]});
    workload["spec"]["selector"] = json!({"matchLabels": labels});
    workload["spec"]["template"]["metadata"] = json!({"labels": labels});
    workload
}

fn named(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}})
}

#[track_caller]
fn service(shop: &Namespace, name: &str, ready: impl Fn(&Value) -> bool) -> Value {
    eventually_ok("the Service", || {
        let response = shop.plane().api().get(&shop.path(&named(name)));
        match response.is_success() && ready(&response.json()) {
            true => Ok(response.json()),
            false => Err(response.body),
        }
    })
}

#[track_caller]
fn expect_no_service(shop: &Namespace, name: &str) {
    let path = shop.path(&named(name));
    eventually("the Service to go", || {
        shop.plane().api().get(&path).status == 404
    });
}

/// The message of Usher's only Event about a workload.
#[track_caller]
fn warning(shop: &Namespace, name: &str) -> String {
    let events = eventually_ok("an Event", || {
        let mut events = shop.list("v1", "Event");
        events.retain(|it| {
            it["source"]["component"] == "usher" && it["involvedObject"]["name"] == name
        });
        (!events.is_empty()).then_some(events).ok_or("none")
    });
    assert_eq!(events.len(), 1, "{events:?}");
    assert_eq!(events[0]["type"], "Warning");
    events[0]["message"].to_string()
}

fn refuses_what_cannot_have_a_service(shop: &Namespace) {
    for (workload, reason) in [
        (asking("Pod", "web", "ClusterIP"), "a Pod has no selector"),
        (
            asking("Deployment", "web.v2", "ClusterIP"),
            "suits the Service",
        ),
        (
            asking("Deployment", "web", "LoadBalancer"),
            "to ClusterIP or NodePort",
        ),
    ] {
        eventually_ok(reason, || {
            let response = shop.dry_run(&workload);
            let refused = !response.is_success() && response.body.contains(reason);
            refused.then_some(()).ok_or(response.body)
        });
    }
}

fn follows_a_deployment(shop: &Namespace) {
    let web = shop.create(&asking("Deployment", "web", "NodePort"));
    let made = service(shop, "web", |_| true);
    assert_eq!(
        made["spec"]["selector"],
        web["spec"]["selector"]["matchLabels"]
    );
    assert_eq!(
        made["metadata"]["ownerReferences"][0]["uid"],
        web["metadata"]["uid"]
    );
    let mut port = made["spec"]["ports"][0].clone();
    assert_eq!([&port["name"], &port["targetPort"]], ["tcp8080"; 2]);
    assert!(port["nodePort"].is_u64());

    port["appProtocol"] = json!("http");
    let theirs = json!({"spec": {"sessionAffinity": "ClientIP", "ports": [port]}});
    shop.patch(&made, &theirs).success();
    let ports = json!([{"containerPort": 53}, {"containerPort": 8080, "name": "http"}]);
    let pod = json!({"containers": [{"name": "app", "image": "app:2", "ports": ports}]});
    shop.patch(&web, &json!({"spec": {"template": {"spec": pod}}}))
        .success();
    let changed = service(shop, "web", |it| it["spec"]["ports"][0]["port"] == 53);
    (port["name"], port["targetPort"]) = (json!("http"), json!("http"));
    assert_eq!(changed["spec"]["ports"][1], port);
    assert_eq!(changed["spec"]["sessionAffinity"], "ClientIP");

    let ask = |value: Value| {
        let patch = json!({"metadata": {"annotations": {"usher.dev/service": value}}});
        shop.patch(&web, &patch).success();
    };
    ask(json!("ClusterIP"));
    service(shop, "web", |it| it["spec"]["type"] == "ClusterIP");
    shop.plane().api().delete(&shop.path(&made)).success();
    service(shop, "web", |it| {
        it["metadata"]["uid"] != made["metadata"]["uid"]
    });
    ask(Value::Null);
    expect_no_service(shop, "web");
    ask(json!("ClusterIP"));
    service(shop, "web", |_| true);
    shop.plane().api().delete(&shop.path(&web)).success();
    expect_no_service(shop, "web");
}

fn serves_every_kind_with_a_selector(shop: &Namespace) {
    for (kind, name) in [
        ("DaemonSet", "agent"),
        ("Job", "job"),
        ("ReplicaSet", "set"),
        ("ReplicationController", "old"),
    ] {
        shop.create(&asking(kind, name, "ClusterIP"));
        service(shop, name, |it| it["spec"]["selector"].is_object());
    }
    let mut db = asking("StatefulSet", "db", "ClusterIP");
    db["metadata"]["annotations"]["usher.dev/defaults"] = json!("skip");
    let container = |name, ports| json!({"name": name, "image": "app:1", "ports": ports});
    let mut sidecar = container("proxy", json!([{"containerPort": 90, "name": "tcp53"}]));
    sidecar["restartPolicy"] = json!("Always");
    db["spec"]["template"]["spec"] = json!({
        "initContainers": [container("setup", json!([{"containerPort": 1}])), sidecar],
        "containers": [
            container("a", json!([
                {"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}, {"containerPort": 80},
            ])),
            container("b", json!([{"containerPort": 80, "name": "http"}])),
            container("c", json!([{"containerPort": 81, "name": "http"}])),
        ],
    });
    shop.create(&with_selector(db));
    let expected = json!([
        {"name": "tcp53-2", "port": 53, "protocol": "TCP", "targetPort": 53},
        {"name": "udp53", "port": 53, "protocol": "UDP", "targetPort": 53},
        {"name": "http", "port": 80, "protocol": "TCP", "targetPort": "http"},
        {"name": "tcp81", "port": 81, "protocol": "TCP", "targetPort": 81},
        {"name": "tcp53", "port": 90, "protocol": "TCP", "targetPort": "tcp53"},
    ]);
    assert_eq!(service(shop, "db", |_| true)["spec"]["ports"], expected);
}

fn leaves_a_foreign_service_alone(shop: &Namespace) {
    let mut foreign = named("taken");
    foreign["spec"] = json!({"ports": [{"port": 1}]});
    let foreign = shop.create(&foreign);
    shop.create(&asking("Deployment", "taken", "ClusterIP"));
    assert!(warning(shop, "taken").contains("left alone"));
    assert_eq!(shop.get(&foreign), foreign);
}
