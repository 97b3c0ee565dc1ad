//! Protocols, limits and malformed requests.

use serde_json::json;
use usher_testkit::{Answer, Protocol, review};

use super::{Raw, serving};

const LIMIT: usize = 7 << 20;
const JSON: &str = "application/json";

#[test]
fn both_versions_of_http_get_the_same_answer_and_are_counted() {
    let server = serving(&["port-names", "restart-policy"]).start();
    let review = review::recorded("deployment-create");
    let [first, second] = [(Protocol::Http1, "HTTP/1.1"), (Protocol::Http2, "HTTP/2.0")].map(
        |(protocol, version)| {
            let response = server.client(protocol).post("/mutate?timeout=10s", &review);
            assert_eq!(format!("{:?}", response.version), version);
            assert_eq!(response.headers["content-type"], JSON);
            Answer::new(&review, &response).expect_allowed()
        },
    );
    assert_eq!(first.patch.len(), 2);
    assert_eq!(first.response, second.response);
    assert!(server.validate(&review).expect_allowed().patch.is_empty());

    let metrics = server.admin().get("/metrics").body;
    for line in [
        "usher_ready 1",
        r#"usher_policy_loaded{policy="restart-policy"} 1"#,
        r#"usher_requests_total{webhook="mutate",outcome="mutated"} 2"#,
        r#"usher_requests_total{webhook="validate",outcome="allowed"} 1"#,
        r#"usher_request_duration_seconds_count{webhook="mutate"} 2"#,
        r#"usher_policy_evaluations_total{policy="port-names",outcome="mutated"} 2"#,
        r#"usher_policy_duration_seconds_count{policy="port-names"} 2"#,
    ] {
        assert!(
            metrics.lines().any(|own| own == line),
            "no {line} in\n{metrics}"
        );
    }
    let states = ["usher_policy_loaded{", "usher_policy_stale{"];
    let mut counts = (metrics.lines()).filter(|line| !states.iter().any(|s| line.starts_with(s)));
    assert!(
        !counts.any(|line| line.contains("restart-policy")),
        "it matched nothing"
    );
}

#[test]
fn each_address_serves_only_its_own_routes() {
    let server = serving(&["port-names"]).start();
    let (webhook, admin) = (server.client(Protocol::Http1), server.admin());
    assert_eq!(admin.get("/healthz").body, "ok\n");
    assert_eq!(webhook.get("/mutate").status, 405);
    assert_eq!(webhook.get("/metrics").status, 404);
    assert_eq!(
        admin
            .post("/mutate", &review::recorded("deployment-create"))
            .status,
        404
    );
}

#[test]
fn a_malformed_request_is_told_why_and_never_quoted() {
    let server = serving(&["port-names"]).start();
    let good = review::recorded("deployment-create");
    let with = |path, value| {
        let mut review = good.clone();
        *review.pointer_mut(path).unwrap() = value;
        review.to_string()
    };
    let encoded_twice = json!(json!({"password": "hunter2"}).to_string());
    let client = server.client(Protocol::Http1);
    for (body, why) in [
        (String::new(), "EOF"),
        (r#"{"password": "hunter2""#.to_owned(), "EOF"),
        (encoded_twice.to_string(), "invalid type: string"),
        (
            with("/request", encoded_twice.clone()),
            "invalid type: string",
        ),
        (
            with("/request/object", encoded_twice),
            "expected a JSON object",
        ),
        (with("/request", json!(null)), "has no request"),
        (with("/request/uid", json!("")), "has no request.uid"),
        (
            with("/request/object", json!(null)),
            "has no request.object",
        ),
        (
            with("/request/operation", json!("PATCH\n".repeat(999))),
            "unknown variant `PATCH\\n",
        ),
        (
            with("/apiVersion", json!("admission.k8s.io/v1beta1")),
            "must be admission.k8s.io/v1",
        ),
        (
            with("/request/object/metadata/labels", json!("deep"))
                .replace(r#""deep""#, &("[".repeat(9999) + &"]".repeat(9999))),
            "recursion limit",
        ),
    ] {
        let response = client.send("POST", "/validate", JSON, body);
        assert_eq!(response.status, 400, "{why}: {}", response.body);
        assert!(response.body.contains(why), "{why}: {}", response.body);
        assert!(response.body.len() < 500 && !response.body.contains("hunter2"));
    }
    let response = client.post("/mutate?timeout=soon", &good);
    assert_eq!(
        (response.status, response.body.contains("timeout")),
        (400, true)
    );
    assert!(!server.log().contains("hunter2"));
    server.mutate(&good).expect_allowed();
}

#[test]
fn a_body_may_have_seven_mebibytes_and_no_more() {
    let server = serving(&["port-names"]).start();
    let review = review::recorded("deployment-create");
    let padded = |length| {
        let mut body = review.to_string().into_bytes();
        body.resize(length, b' ');
        body
    };
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let client = server.client(protocol);
        let refused = client.send("POST", "/mutate", JSON, padded(LIMIT + 1));
        assert_eq!(
            (refused.status, refused.body.contains("7 MiB")),
            (413, true)
        );
        let largest = client.send("POST", "/mutate", JSON, padded(LIMIT));
        assert_eq!(Answer::new(&review, &largest).patch.len(), 2);
    }

    let mut chunked = Raw::post(&server, "/mutate", "Transfer-Encoding: chunked");
    chunked.send(format!("{:x}\r\n", LIMIT + 1));
    chunked.send(padded(LIMIT + 1));
    chunked.send("\r\n0\r\n\r\n");
    assert!(chunked.head().starts_with("HTTP/1.1 413"));

    let mut announced = Raw::post(&server, "/mutate", "Content-Length: 1000000000000");
    assert!(announced.head().starts_with("HTTP/1.1 413"));
}

#[test]
fn a_stalled_body_is_dropped_at_the_timeout() {
    let server = serving(&["port-names"]).start();
    let mut stalled = Raw::post(&server, "/mutate?timeout=200ms", "Content-Length: 100");
    stalled.send("{");
    assert!(stalled.head().starts_with("HTTP/1.1 408"));
}
