//! Clients that stall, at each step and in both versions of HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;
use usher_testkit::{Protocol, Server};

use super::{creating, wait_for};
use crate::host::{server_with, validator};
use crate::serve::Raw;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GO_AWAY: u8 = 7;
/// `END_STREAM` on data, and `ACK` on a ping.
const LAST: u8 = 1;
const END_HEADERS: u8 = 4;
/// `POST https://u/validate`, in HPACK.
const POST: &[u8] = b"\x83\x87\x04\x09/validate\x01\x01u";

fn start(idle_seconds: u32) -> Server {
    (server_with(&[validator("p", json!({}))]).arg("--client-timeout=2s"))
        .arg(format!("--idle-timeout={idle_seconds}"))
        .start()
}

fn expect_dropped(server: &Server, reason: &str) {
    let series = format!("usher_connections_dropped_total{{reason={reason:?}}}");
    wait_for(server, &series, |count| count == 1.0);
}

fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags, 0, 0, 0, stream], payload].concat()
}

/// An HTTP/2 connection that has sent one review, and takes `window` bytes of reply.
fn http2(server: &Server, window: u8) -> Raw {
    let mut raw = Raw::connect(server, Protocol::Http2);
    raw.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    raw.send(frame(SETTINGS, 0, 0, &[0, 4, 0, 0, 0, window]));
    raw.send(frame(HEADERS, END_HEADERS, 1, POST));
    let review = creating("web", json!({})).to_string();
    raw.send(frame(DATA, LAST, 1, review.as_bytes()));
    raw
}

/// The kinds of frame that come until the server hangs up.
fn frames_until_closed(mut raw: Raw, answers_pings: bool) -> Vec<u8> {
    let (mut kinds, mut head) = (Vec::new(), [0; 9]);
    loop {
        if let Err(error) = raw.0.read_exact(&mut head) {
            assert_ne!(
                error.kind(),
                std::io::ErrorKind::WouldBlock,
                "it is still open"
            );
            return kinds;
        }
        let mut payload = vec![0; u16::from_be_bytes([head[1], head[2]]).into()];
        raw.0.read_exact(&mut payload).expect("a whole frame");
        if head[3] == PING && answers_pings {
            let _ = raw.0.write_all(&frame(PING, LAST, 0, &payload));
        }
        kinds.push(head[3]);
    }
}

#[test]
fn http1_is_dropped_in_a_handshake_later_headers_or_a_body() {
    let server = start(3600);
    let _no_handshake = TcpStream::connect(server.address()).unwrap();
    let mut no_body = Raw::post(&server, "/validate?timeout=30s", "Content-Length: 9");
    let [mut idle, mut no_headers] = [(); 2].map(|()| {
        let mut raw = Raw::post(&server, "/validate", "Content-Length: 0");
        assert!(raw.head().starts_with("HTTP/1.1 400"));
        raw
    });
    no_headers.send("POST /validate HTTP/1.1\r\nHo");
    expect_dropped(&server, "handshake");
    expect_dropped(&server, "headers");
    assert!(no_body.head().starts_with("HTTP/1.1 408"));

    idle.send("GET /elsewhere HTTP/1.1\r\n\r\n");
    assert!(
        idle.head().contains("HTTP/1.1 404"),
        "idling is not slowness"
    );
}

#[test]
fn http1_is_dropped_when_it_reads_no_reply() {
    let server = start(3600);
    // The reply repeats the uid, and is more than the sockets can buffer.
    let mut review = creating("web", json!({}));
    review["request"]["uid"] = json!("u".repeat(6 << 20));
    let body = review.to_string();
    let mut deaf = Raw::post(
        &server,
        "/mutate",
        &format!("Content-Length: {}", body.len()),
    );
    deaf.send(body);
    expect_dropped(&server, "reply");
    wait_for(&server, "usher_in_flight_bytes", |bytes| bytes == 0.0);
}

#[test]
fn http2_is_dropped_in_later_headers_or_when_it_takes_no_reply() {
    let server = start(3600);
    let mut no_headers = http2(&server, 255);
    no_headers.send(frame(HEADERS, 0, 3, POST));
    let kinds = frames_until_closed(http2(&server, 0), true);
    assert!(
        kinds.contains(&HEADERS) && !kinds.contains(&DATA),
        "{kinds:?}"
    );
    expect_dropped(&server, "reply");
    assert!(frames_until_closed(no_headers, false).contains(&PING));
    wait_for(&server, "usher_in_flight_bytes", |bytes| bytes == 0.0);
}

#[test]
fn idle_connections_are_closed_politely() {
    let server = start(1);
    let mut http1 = Raw::post(&server, "/validate", "Content-Length: 0");
    let kinds = frames_until_closed(http2(&server, 255), true);
    assert!(
        kinds.contains(&DATA) && kinds.contains(&GO_AWAY),
        "{kinds:?}"
    );
    http1.0.read_to_end(&mut Vec::new()).expect("a clean close");
}
