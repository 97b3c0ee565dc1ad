//! The server with a cluster, or with state in place of one.

use std::net::TcpListener;

use serde_json::{Value, json};
use usher_testkit::{Answer, ControlPlane, Protocol, Scratch, Server, eventually, review};

use super::{policy, serving};
use crate::lookups::{PASSWORD, powerless, pull_secret};
use crate::support::usher;

/// The pull secrets that a Deployment of an `r.example` image is given.
pub fn attached(server: &Server, namespace: &str) -> Value {
    let mut review = review::recorded("deployment-create");
    let request = &mut review["request"];
    request["namespace"] = json!(namespace);
    request["object"]["metadata"]["namespace"] = json!("");
    request["object"]["spec"]["template"]["spec"]["containers"][0]["image"] =
        json!("r.example/app");
    let mut object = server.mutate(&review).expect_allowed().object;
    object["spec"]["template"]["spec"]["imagePullSecrets"].take()
}

#[test]
fn state_answers_for_the_requests_namespace() {
    let server = serving(&["pull-secrets"])
        .state(&pull_secret("pull").to_string())
        .start();
    assert_eq!(attached(&server, "default"), json!([{"name": "pull"}]));
    assert_eq!(attached(&server, "other"), Value::Null);
}

#[test]
fn secrets_are_used_once_ready_and_never_logged() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("serve");
    namespace.create(&pull_secret("a"));
    let server = serving(&["pull-secrets"])
        .kubeconfig(plane.kubeconfig())
        .arg("--log-level=debug")
        .start();
    assert_eq!(attached(&server, namespace.name()), json!([{"name": "a"}]));
    let stored = namespace.create(&pull_secret("b"));
    eventually("the new Secret", || {
        attached(&server, namespace.name()) == json!([{"name": "a"}, {"name": "b"}])
    });
    server.validate(&review::create(&stored)).expect_allowed();

    let (log, encoded) = (
        server.log(),
        stored["data"][".dockerconfigjson"].as_str().unwrap(),
    );
    assert!(
        log.contains("cache synced") && !log.contains(PASSWORD) && !log.contains(encoded),
        "{log}"
    );
}

#[test]
fn a_forbidden_kind_is_logged_once_and_does_not_block_readiness() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("serve-forbidden");
    let server = serving(&["pull-secrets"])
        .kubeconfig(powerless(&namespace))
        .arg("--log-level=debug")
        .start();
    assert_eq!(attached(&server, namespace.name()), Value::Null);
    let count = |text| {
        let log = server.log();
        log.lines()
            .filter(|line| line.contains("core/Secret") && line.contains(text))
            .count()
    };
    server.wait_until("a retry", || count("DEBUG") > 0);
    assert_eq!((count("cannot watch;"), count("until RBAC allows")), (1, 1));
}

#[test]
fn an_api_server_that_hangs_leaves_it_unready_and_answering_in_time() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let files = Scratch::new();
    let kubeconfig = json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())}}],
    });
    let selective = json!({"module": "builtin:port-names", "match": {"namespaceSelector": {"matchLabels": {"a": "b"}}}});
    let server = (usher().serve().config(&policy("ports", selective)))
        .kubeconfig(files.write("kubeconfig", kubeconfig.to_string()))
        .spawn();
    server.wait_until("the policies to load", || {
        server.admin().is_ok("/healthz") && server.admin().get("/readyz").body.contains("caches")
    });

    let review = review::recorded("deployment-create");
    let response = server
        .client(Protocol::Http2)
        .post("/mutate?timeout=1s", &review);
    Answer::new(&review, &response).expect_denied("the lookup timed out");
    assert!(!server.is_ready());
}
