//! An API server that goes away, hangs, or forgets a watch's position.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use usher_testkit::{Answer, ControlPlane, Protocol, Server, ServerBuilder};

use super::{creating, metric, wait_for};
use crate::host::{policy, server_with, validator};

const AGE: &str = r#"usher_cache_age_seconds{kind="ConfigMap"}"#;

fn looking_up() -> ServerBuilder {
    let needs = json!({"kinds": ["*"], "lookups": [{"kind": "ConfigMap", "reads": ["/keys"]}]});
    server_with(&[
        policy("first", "rogue-validator", needs, json!({})),
        validator("second", json!({})),
    ])
}

fn listed(server: &Server) -> String {
    let review = creating("web", json!({"first": [["list", {"kind": "ConfigMap"}]]}));
    server.validate(&review).expect_allowed().warnings.concat()
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}})
}

/// Starts a server whose API server is this socket.
fn spawn_with(api: &TcpListener) -> Server {
    let url = format!("http://{}", api.local_addr().expect("an address"));
    let files = usher_testkit::Scratch::new();
    let kubeconfig = json!({
        "current-context": "mock",
        "clusters": [{"name": "mock", "cluster": {"server": url}}],
        "contexts": [{"name": "mock", "context": {"cluster": "mock"}}],
    });
    let server = looking_up()
        .kubeconfig(files.write("kubeconfig", kubeconfig.to_string()))
        .spawn();
    server.wait_until("the probes", || server.admin().is_ok("/healthz"));
    wait_for(&server, AGE, |_| true);
    server
}

/// In one write: the client hangs up once it has an error's headers, which would fail a second.
fn reply(mut socket: TcpStream, status: u16, body: &Value) {
    let response = format!("HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{body}\n");
    socket.write_all(response.as_bytes()).expect("a client");
}

#[test]
fn it_answers_through_an_outage_and_shows_the_caches_age() {
    let Some(mut plane) = ControlPlane::private().start() else {
        return;
    };
    plane.create(&config_map("before"));
    let server = looking_up().kubeconfig(plane.kubeconfig()).start();
    assert!(metric(&server, r#"usher_cache_objects{kind="ConfigMap"}"#) >= Some(1.0));
    plane.stop_api_server();
    wait_for(&server, AGE, |age| age > 2.0);
    assert!(server.is_ready() && listed(&server).contains("before"));

    let stale = metric(&server, AGE);
    plane.restart_api_server();
    plane.create(&config_map("after"));
    server.wait_until("the watch to resume", || listed(&server).contains("after"));
    assert!(metric(&server, AGE) < stale);
}

#[test]
fn a_broken_watch_resumes_and_an_expired_one_lists_again() {
    let api = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = spawn_with(&api);
    let answer = |expected: &str, status: u16, body: Value| loop {
        let (socket, _) = api.accept().unwrap();
        let lines = BufReader::new(&socket).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        // The cluster's version, and discovery for the check of idle rules, are asked for at times of their own.
        if head[0].starts_with("GET /apis ") || head[0].starts_with("GET /version ") {
            reply(socket, 403, &json!({}));
            continue;
        }
        assert!(head[0].contains(expected), "{head:?} lacks {expected}");
        break reply(socket, status, &body);
    };
    let list = |version: &str, name: &str| {
        let resource = json!({"name": "configmaps", "singularName": "", "kind": "ConfigMap", "namespaced": true, "verbs": []});
        answer(
            "/api/v1 ",
            200,
            json!({"groupVersion": "v1", "resources": [resource]}),
        );
        answer(
            "limit=",
            200,
            json!({"metadata": {"resourceVersion": version}, "items": [config_map(name)]}),
        );
    };
    list("5", "before");
    let bookmark = json!({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "7"}}});
    answer("resourceVersion=5", 200, bookmark);
    answer(
        "limit=1 ",
        200,
        json!({"metadata": {"resourceVersion": "8"}}),
    );
    answer(
        "resourceVersion=7",
        200,
        json!({"type": "ERROR", "object": {"code": 410}}),
    );
    assert!(listed(&server).contains("before"));
    list("9", "after");
    answer("resourceVersion=9", 410, json!({}));
    let now = listed(&server);
    assert!(now.contains("after") && !now.contains("before"), "{now}");

    // As from an API server that has not yet read its RBAC rules.
    answer("/api/v1 ", 403, json!({}));
    answer("/api/v1 ", 403, json!({}));
    assert_eq!(listed(&server), now);
}

#[test]
fn a_lookup_that_hangs_leaves_time_for_the_other_policies() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = spawn_with(&silent);
    let lookup = json!({"kind": "ConfigMap", "name": "a", "fresh": true});
    let review = creating(
        "web",
        json!({"first": [["get", lookup]], "second": [["count"]]}),
    );
    let response = server
        .client(Protocol::Http1)
        .post("/validate?timeout=6s", &review);
    let warnings = Answer::new(&review, &response).expect_allowed().warnings;
    assert_eq!(warnings, ["first/rule: \"timed-out\"", "second/rule: 0"]);
}
