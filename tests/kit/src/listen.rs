//! The start of each server that runs inside a test.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

/// A listener on a free loopback port, its address, and a runtime to serve it on.
pub(crate) fn on_loopback() -> (TcpListener, SocketAddr, Runtime) {
    let mut builder = Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build();
    let runtime = runtime.expect("a tokio runtime");
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
    let listener = listener.expect("a loopback port");
    let address = listener.local_addr().expect("an address");
    (listener, address, runtime)
}
