//! Starting, failing to start, and stopping.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use serde_json::json;
use usher_testkit::{
    Certificate, Client, Command, Endpoint, PATIENCE, Protocol, Scratch, ServerBuilder, Signal,
    review,
};

use super::{Raw, policy, serving};
use crate::support::usher;

/// `usher serve` with a certificate, in a folder that also has `other.key`.
fn command(files: &Scratch) -> (Command, Certificate) {
    let certificate = Certificate::generate();
    files.write("tls.crt", &certificate.pem);
    files.write("tls.key", &certificate.key_pem);
    files.write("other.key", Certificate::generate().key_pem);
    (
        usher().command().current_dir(files.path()).arg("serve"),
        certificate,
    )
}

#[test]
fn port_zero_is_logged_as_the_port_that_was_bound() {
    let files = Scratch::new();
    files.write(
        "config.yaml",
        policy("ports", json!({"module": "builtin:port-names"})),
    );
    let (command, certificate) = command(&files);
    let arguments = "--tls-cert tls.crt --tls-key tls.key --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --config config.yaml";
    let server = command
        .args(arguments.split(' '))
        .spawn(&files.path().join("log"));
    server.wait_until("readiness", || server.log().contains("ready"));
    let log = server.log();
    let address = |scheme| {
        let found = log
            .split_whitespace()
            .find_map(|word| word.strip_prefix(scheme));
        found.unwrap().parse().unwrap()
    };
    assert!(Client::new(Endpoint::plain(address("http://"))).is_ok("/readyz"));
    let webhook = Client::new(Endpoint::tls(
        address("https://"),
        &certificate.pem,
        Protocol::Http2,
    ));
    webhook
        .post("/mutate", &review::recorded("deployment-create"))
        .success();
}

#[test]
fn what_stops_a_start_is_named() {
    let files = Scratch::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    files.write("broken.yaml", "users: [{user: {token: hunter2}\n");
    files.write("nameless.yaml", "kind: Secret\n");
    let usual = [
        ("--tls-cert", "tls.crt"),
        ("--tls-key", "tls.key"),
        ("--listen", "127.0.0.1:0"),
        ("--admin-listen", "127.0.0.1:0"),
    ];
    for (flag, value, why) in [
        ("--tls-cert", "missing.crt", "No such file"),
        ("--tls-cert", "tls.key", "holds no PEM certificate"),
        (
            "--tls-key",
            "other.key",
            "does not belong to the certificate",
        ),
        ("--listen", &taken, "in use"),
        ("--admin-listen", "nonsense", "cannot listen"),
        (
            "--kubeconfig",
            "broken.yaml",
            "not a well-formed kubeconfig",
        ),
        ("--state", "missing.yaml", "No such file"),
        ("--state", "nameless.yaml", "not a Kubernetes object"),
        ("--config", "missing.yaml", "No such file"),
    ] {
        let others = usual.into_iter().filter(|(other, _)| *other != flag);
        let arguments = others.chain([(flag, value)]).flat_map(<[_; 2]>::from);
        let output = command(&files).0.args(arguments).run().expect_code(2);
        assert!(
            !output
                .failure(why)
                .failure(value)
                .stderr
                .contains("hunter2")
        );
    }
}

#[test]
fn a_policy_that_does_not_load_follows_on_error_and_stops_no_other() {
    let broken = |on_error, kind| json!({"module": "./broken.wasm", "onError": on_error, "match": {"kinds": [kind]}});
    let config = [
        policy("strict", broken("deny", "Job")),
        policy("lenient", broken("allow", "Deployment")),
        policy("ports", json!({"module": "builtin:port-names"})),
    ];
    let server = usher()
        .serve()
        .config(&config.concat())
        .file("broken.wasm", "not wasm")
        .start();
    let job = server.validate(&review::recorded("job-create-generate-name"));
    job.expect_denied("policy strict failed: it is not loaded");

    let deployment = review::recorded("deployment-create");
    let warnings = server.validate(&deployment).expect_allowed().warnings;
    assert!(
        matches!(&warnings[..], [only] if only.contains("policy lenient failed")),
        "{warnings:?}"
    );
    assert_eq!(server.mutate(&deployment).expect_allowed().patch.len(), 2);
    let metrics = server.admin().get("/metrics").body;
    assert!(metrics.contains(r#"usher_policy_errors_total{policy="strict",cause="not-loaded"} 1"#));
}

#[test]
fn after_sigterm_it_is_unready_but_fails_no_request() {
    let server = serving(&["port-names"])
        .arg("--shutdown-delay=3600")
        .start();
    let review = review::recorded("deployment-create");
    server.signal(Signal::TERM);
    server.wait_until("unreadiness", || !server.is_ready());
    assert!(server.admin().is_ok("/healthz"));
    // Each follows the last at once, while that one's connection is still closing.
    let client = server.client(Protocol::Http1);
    for _ in 0..100 {
        let response = client.post("/mutate", &review);
        assert_eq!(response.status, 200);
        assert_eq!(response.headers["connection"], "close");
    }
    let idle = server.client(Protocol::Http2);
    idle.post("/mutate", &review).success();

    let body = review.to_string();
    let headers = format!("Expect: 100-continue\r\nContent-Length: {}", body.len());
    let mut in_flight = Raw::post(&server, "/mutate?timeout=30s", &headers);
    assert!(in_flight.head().starts_with("HTTP/1.1 100"));
    server.signal(Signal::TERM);
    server.wait_until("the port to close", || {
        TcpStream::connect(server.address()).is_err()
    });
    in_flight.send(body);
    assert!(in_flight.head().starts_with("HTTP/1.1 200"));
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn it_exits_by_itself_after_the_delay() {
    let server = serving(&["port-names"]).arg("--shutdown-delay=1").start();
    server.signal(Signal::TERM);
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn silent_clients_that_use_up_the_descriptors_are_dropped_and_it_recovers() {
    let home = Scratch::new();
    let limited = Command::new("sh")
        .args([
            "-c",
            r#"ulimit -n 48 && exec "$0" serve "$@""#,
            env!("CARGO_BIN_EXE_usher"),
        ])
        .env("HOME", home.path());
    let config = policy(
        "absent",
        json!({"module": "./absent.wasm", "onError": "allow"}),
    );
    let server = ServerBuilder::new(limited).config(&config).start();
    let connect = |address| TcpStream::connect(address).unwrap();
    let mut no_headers = connect(server.admin_address());
    assert!(server.is_ready());
    let mut no_handshake: Vec<_> = (0..48).map(|_| connect(server.address())).collect();
    server.wait_until("an accept error", || server.log().contains("cannot accept"));
    for silent in [&mut no_headers, &mut no_handshake[0]] {
        silent.set_read_timeout(Some(PATIENCE)).unwrap();
        assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    }
    server
        .validate(&review::recorded("deployment-create"))
        .expect_allowed();
}
