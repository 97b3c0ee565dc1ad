//! One server under more work than it can do: valid requests must still pass, quick ones
//! stay quick, and memory stay within the container that the defaults are for.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_testkit::{Answer, ControlPlane, Protocol, Server, ServerBuilder, review};

use crate::load::{ask, deployment};
use crate::{under, usher};

const CONTAINER_MIB: f64 = 256.0;
const HANG: &str =
    "lists.range(100000).all(a, lists.range(100000).all(b, lists.range(100000).all(c, c >= 0)))";
/// Tens of milliseconds.
const SLOW: &str = "lists.range(300).all(a, lists.range(300).all(b, b >= 0))";

pub fn run() -> bool {
    slow_requests() & hanging_policies() & large_requests()
}

fn cold_server() -> ServerBuilder {
    ServerBuilder::new(usher().arg("serve")).env("USHER_CACHE_DIR", "")
}

/// The default set, and so many rules on ConfigMaps.
fn with_rules(count: usize, mode: &str, expression: &str) -> Server {
    let settings = json!({"kinds": ["ConfigMap"], "validations": [{"expression": expression}]});
    let rule = |at| {
        let spec = json!({"module": "builtin:cel", "mode": mode, "settings": settings});
        json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": format!("rule-{at}")}, "spec": spec}).to_string()
    };
    cold_server()
        .config(&String::from_iter((0..count).map(rule)))
        .arg("--config=builtin:default")
        .start()
}

fn config_map() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "a"}})
}

fn at_once<T: Send>(clients: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let running = Vec::from_iter((0..clients).map(|_| scope.spawn(&work)));
        running
            .into_iter()
            .map(|it| it.join().expect("a client"))
            .collect()
    })
}

/// Measures something while other clients keep the server busy.
fn during<T>(clients: usize, send: impl Fn() + Sync, measure: impl FnOnce() -> T) -> T {
    let (done, end) = (
        AtomicBool::new(false),
        Instant::now() + Duration::from_secs(60),
    );
    thread::scope(|scope| {
        scope.spawn(|| {
            at_once(clients, || {
                while !done.load(SeqCst) && Instant::now() < end {
                    send()
                }
            })
        });
        thread::sleep(Duration::from_secs(3));
        let result = measure();
        done.store(true, SeqCst);
        result
    })
}

fn peak_mib(server: &Server) -> f64 {
    usher_testkit::memory(server.id())
        .expect("a running server")
        .peak_mib
}

fn slow_requests() -> bool {
    let server = with_rules(1, "enforce", SLOW);
    let mut large = deployment("app:1");
    let container = |at| json!({"name": format!("c{at}"), "image": "app:1", "ports": [{"containerPort": 1000 + at}]});
    large["spec"]["template"]["spec"]["containers"] = (0..300).map(container).collect();
    let failed = [("/mutate", large), ("/validate", config_map())].map(|(path, object)| {
        let failures = at_once(32, || {
            let client = server.client(Protocol::Http1);
            (0..4)
                .filter(|_| !ask(&client, path, &object).is_ok_and(|it| it.allowed))
                .count()
        });
        failures.iter().sum::<usize>()
    });
    under(
        "slow valid requests that failed, of 256",
        (failed[0] + failed[1]) as f64,
        1.0,
    )
}

fn hanging_policies() -> bool {
    let server = with_rules(8, "audit", HANG);
    let (client, small) = (
        server.client(Protocol::Http1),
        review::create(&deployment("app:1")),
    );
    let median = || {
        let time = |_| {
            thread::sleep(Duration::from_millis(10));
            let start = Instant::now();
            client.post("/validate", &small).success();
            start.elapsed()
        };
        let mut times = Vec::from_iter((0..501).map(time));
        times.sort();
        times[250]
    };
    let quiet = median();
    let send = || {
        drop(ask(
            &server.client(Protocol::Http1),
            "/validate",
            &config_map(),
        ));
        thread::sleep(Duration::from_millis(200));
    };
    let busy = during(300, send, median);
    under(
        "p50 beside eight hanging policies, over the quiet p50",
        busy.div_duration_f64(quiet),
        10.0,
    ) & under("peak MiB with them", peak_mib(&server), CONTAINER_MIB)
}

fn large_requests() -> bool {
    let server = cold_server().start();
    let variable = |at| json!({"name": format!("V{at}"), "value": "x".repeat(100)});
    let bodies = [
        ("args", json!(["x".repeat(1_400_000)])),
        ("env", (0..5000).map(variable).collect()),
    ]
    .map(|(field, value)| {
        let mut object = deployment("app:1");
        object["spec"]["template"]["spec"]["containers"][0][field] = value;
        review::update(&object, &object).to_string()
    });
    at_once(128, || {
        for (body, path) in bodies
            .iter()
            .flat_map(|it| [(it, "/mutate"), (it, "/validate")])
        {
            // Many are refused, as the limits say.
            drop(server.client(Protocol::Http1).try_send(
                "POST",
                path,
                "application/json",
                body.clone(),
            ));
        }
    });
    under(
        "peak MiB with 128 large requests at once",
        peak_mib(&server),
        CONTAINER_MIB,
    )
}

/// Each Pod is allowed only once its owner has been read from the API server.
pub fn fresh_lookups(plane: &ControlPlane) -> bool {
    let namespaces = ["busy", "quiet"].map(|name| plane.namespace(name));
    let [busy, quiet] = namespaces.each_ref().map(|namespace| {
        let (labels, spec) = (json!({"app": "a"}), json!({"hostPID": true, "containers": [{"name": "a", "image": "a"}]}));
        let set = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
        let set = namespace.create(&json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "a"}, "spec": set}));
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": set["metadata"]["uid"], "controller": true});
        let metadata = json!({"name": "a-1", "namespace": namespace.name(), "labels": labels, "ownerReferences": [owner]});
        let mut review = review::create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}));
        review["request"]["userInfo"]["username"] = "system:serviceaccount:kube-system:replicaset-controller".into();
        review
    });
    let policy = "{apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: a}, spec: {module: 'builtin:pod-security'}}";
    let server = cold_server()
        .config(policy)
        .kubeconfig(plane.kubeconfig())
        .start();
    let client = server.client(Protocol::Http2);
    let is_allowed =
        |review: &Value| Answer::new(review, &client.post("/validate?timeout=5s", review)).allowed;
    let send = || {
        drop(server.client(Protocol::Http1).try_send(
            "POST",
            "/validate?timeout=5s",
            "application/json",
            busy.to_string(),
        ))
    };
    let denied = during(160, send, || {
        (0..100).filter(|_| !is_allowed(&quiet)).count()
    });
    under(
        "Pods of a quiet namespace that were denied, of 100",
        denied as f64,
        1.0,
    )
}
