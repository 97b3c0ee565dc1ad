//! Limits on requests, memory and connections, and policies that hang.

use std::net::TcpStream;

use serde_json::{Value, json};
use usher_testkit::{Answer, Protocol, Server};

use super::{creating, metric, wait_for};
use crate::host::{policy, server_with, validator};
use crate::serve::Raw;

const IN_FLIGHT: &str = "usher_requests_in_flight";

fn start(limit: &str) -> Server {
    let hung = json!({
        "match": {"names": ["stuck"]}, "limits": {"timeout": "30s"}, "settings": {"always": [["spin"]]},
    });
    let policies = [validator("hung", hung), validator("sound", json!({}))];
    let server = server_with(&policies).arg("--client-timeout=30s");
    server.arg(limit).start()
}

/// Sends a request that stays in flight for as long as its connection is open.
fn hang(server: &Server, padding: usize) -> Raw {
    let body = padded("stuck", json!("x".repeat(padding))).to_string();
    let length = format!("Content-Length: {}", body.len());
    let mut raw = Raw::post(server, "/validate?timeout=30s", &length);
    raw.send(body);
    raw
}

fn padded(name: &str, padding: Value) -> Value {
    let mut review = creating(name, json!({}));
    review["request"]["object"]["padding"] = padding;
    review
}

fn shed(server: &Server, reason: &str) -> Option<f64> {
    metric(
        server,
        &format!("usher_requests_shed_total{{reason={reason:?}}}"),
    )
}

#[test]
fn a_hung_policy_gets_half_of_the_queue_and_starves_nothing_else() {
    for (limit, padding, held) in [
        ("--max-requests=8", 0, 4),
        ("--max-inflight-bytes=1Mi", 60_000, 3),
    ] {
        let server = start(limit);
        let waiting: Vec<_> = (0..held).map(|_| hang(&server, padding)).collect();
        wait_for(&server, IN_FLIGHT, |count| count == f64::from(held));
        let one_more = server.validate(&padded("stuck", json!("x".repeat(padding))));
        one_more.expect_denied("policy hung failed: it is overloaded");
        assert_eq!(shed(&server, "policy"), Some(1.0));
        server
            .validate(&creating("web", json!({})))
            .expect_allowed();
        assert!(server.is_ready());

        drop(waiting);
        wait_for(&server, IN_FLIGHT, |count| count == 0.0);
        wait_for(&server, "usher_in_flight_bytes", |bytes| bytes == 0.0);
    }
}

#[test]
fn a_full_queue_sheds_and_recovers() {
    let server = start("--max-requests=1");
    let (waiting, review) = (hang(&server, 0), creating("web", json!({})));
    wait_for(&server, IN_FLIGHT, |count| count == 1.0);
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let refused = server.client(protocol).post("/validate", &review);
        assert_eq!(
            (refused.status, refused.body.contains("--max-requests")),
            (429, true)
        );
    }
    assert_eq!(shed(&server, "requests"), Some(2.0));
    drop(waiting);
    wait_for(&server, IN_FLIGHT, |count| count == 0.0);
    server.validate(&review).expect_allowed();
}

#[test]
fn memory_is_counted_as_it_arrives_and_as_it_would_parse() {
    let server = start("--max-inflight-bytes=1Mi");
    let post = |review: &Value| server.client(Protocol::Http2).post("/validate", review);
    let dense = post(&padded("web", json!(vec![0; 20_000])));
    assert_eq!(
        (dense.status, dense.body.contains("--max-inflight-bytes")),
        (413, true)
    );

    let text = padded("web", json!("0,\"[".repeat(50_000)));
    let mut stalled = Raw::post(&server, "/validate?timeout=30s", "Content-Length: 7000000");
    Answer::new(&text, &post(&text)).expect_allowed();
    stalled.send(vec![b' '; 600_000]);
    wait_for(&server, "usher_in_flight_bytes", |bytes| bytes >= 600_000.0);
    assert_eq!(
        (post(&text).status, shed(&server, "bytes")),
        (429, Some(1.0))
    );
    drop(stalled);
    wait_for(&server, "usher_in_flight_bytes", |bytes| bytes == 0.0);
    Answer::new(&text, &post(&text)).expect_allowed();
}

/// A CREATE is read in part. One with a stored object is then read again, whole.
#[test]
fn a_review_that_is_read_twice_is_held_once() {
    let growth = |operation: &str| {
        let needs = json!({"kinds": ["*"], "reads": ["/spec"]});
        let server = server_with(&[policy("v", "rogue-validator", needs, json!({}))]).start();
        let mut review = creating("web", json!({}));
        review["request"]["operation"] = json!(operation);
        review["request"]["oldObject"] = json!({"padding": vec![json!({"a": 0}); 150_000]});
        let memory = || usher_testkit::memory(server.id()).expect("a running server");
        let before = memory().resident_mib;
        server.validate(&review).expect_allowed();
        memory().peak_mib - before
    };
    let (twice, once) = (growth("CREATE"), growth("UPDATE"));
    assert!(twice < once * 1.5, "{twice} MiB against {once}");
}

#[test]
fn silent_connections_make_way_and_busy_ones_do_not() {
    let server = start("--max-connections=1");
    let connect = |address| TcpStream::connect(address).unwrap();
    let _silent = connect(server.address());
    let _waiting = hang(&server, 0);
    wait_for(&server, IN_FLIGHT, |count| count == 1.0);
    let evicted = r#"usher_connections_dropped_total{reason="evicted"}"#;
    assert_eq!(metric(&server, evicted), Some(1.0));
    assert!((server.client(Protocol::Http1).try_send("GET", "/", "", "")).is_err());
    assert_eq!(shed(&server, "connections"), Some(1.0));

    // The oldest connection there has just been used, so it is not the one to make way at once.
    let scraper = server.admin();
    assert!(scraper.is_ok("/metrics"));
    let _on_the_probes: Vec<_> = (0..150).map(|_| connect(server.admin_address())).collect();
    assert!(server.is_ready());
    wait_for(&server, evicted, |count| count > 20.0);
}

#[test]
fn the_timeout_bounds_a_request_that_waits_for_a_policy() {
    let server = start("--max-requests=512");
    // More than the policy has instances.
    let _waiting: Vec<_> = (0..33).map(|_| hang(&server, 0)).collect();
    wait_for(&server, IN_FLIGHT, |count| count == 33.0);
    let review = creating("stuck", json!({}));
    let response = server
        .client(Protocol::Http2)
        .post("/validate?timeout=2s", &review);
    Answer::new(&review, &response).expect_denied("hung failed: it timed out waiting");
    assert_eq!(metric(&server, IN_FLIGHT), Some(33.0));
}

#[test]
fn waiting_behind_other_calls_is_not_a_timeout_nor_a_lack_of_memory() {
    let rule = "lists.range(100000).size() > 0 && lists.range(150).all(a, lists.range(150).all(b, b >= 0))";
    let spec = json!({"module": "builtin:cel", "settings": {"kinds": ["Pod"], "validations": [{"expression": rule}]}});
    let config = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "slow"}, "spec": spec});
    let server = crate::support::usher()
        .serve()
        .config(&config.to_string())
        .arg("--max-inflight-bytes=4Mi")
        .start();
    let review = creating("web", json!({}));
    std::thread::scope(|scope| {
        for _ in 0..48 {
            scope.spawn(|| {
                let response = server
                    .client(Protocol::Http1)
                    .post("/validate?timeout=30s", &review);
                Answer::new(&review, &response).expect_allowed();
            });
        }
    });
    wait_for(&server, "usher_in_flight_bytes", |bytes| bytes == 0.0);
}
