//! `usher serve`, over real TLS.

pub mod cluster;
mod http;
mod lifecycle;
mod reviews;

use std::io::{Read, Write};
use std::net::TcpStream;

use rustls::{ClientConnection, StreamOwned};
use serde_json::{Value, json};
use usher_testkit::{PATIENCE, Protocol, Server, ServerBuilder};

use crate::support::usher;

/// One Policy document. A test's verdict must not depend on the machine's load.
fn policy(name: &str, mut spec: Value) -> String {
    spec["limits"] = json!({"timeout": "9s"});
    let document = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec});
    format!("---\n{document}\n")
}

/// A server with just these bundled policies.
fn serving(names: &[&str]) -> ServerBuilder {
    let document = |name: &&str| policy(name, json!({"module": format!("builtin:{name}")}));
    usher()
        .serve()
        .config(&names.iter().map(document).collect::<String>())
}

/// A TLS connection on which a test writes HTTP by hand.
pub struct Raw(pub StreamOwned<ClientConnection, TcpStream>);

impl Raw {
    pub fn connect(server: &Server, protocol: Protocol) -> Self {
        let config = server.endpoint(protocol).tls_config().expect("TLS");
        let session = ClientConnection::new(config, server.address().ip().into());
        let socket = TcpStream::connect(server.address()).expect("a connection");
        socket.set_read_timeout(Some(PATIENCE)).expect("a timeout");
        Self(StreamOwned::new(session.expect("a session"), socket))
    }

    /// Sends the head of a POST, with these extra header lines.
    pub fn post(server: &Server, path: &str, headers: &str) -> Self {
        let mut raw = Self::connect(server, Protocol::Http1);
        raw.send(format!(
            "POST {path} HTTP/1.1\r\nHost: usher\r\n{headers}\r\n\r\n"
        ));
        raw
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).expect("the server reads");
        self.0.flush().expect("the server reads");
    }

    /// The status line and headers of the next response.
    pub fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            let mut byte = [0];
            self.0.read_exact(&mut byte).expect("a response");
            head.push(byte[0].into());
        }
        head
    }
}
