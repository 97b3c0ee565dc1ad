//! Accepts connections and serves HTTP on them.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// hyper counts idle time towards the next request's headers. This is longer
/// than the 90 s for which the API server keeps an idle connection, since
/// closing first would now and then fail a request that is on its way.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
/// No request outlives this: see `deadline`.
const DRAIN_TIMEOUT: Duration = crate::deadline::LONGEST;
const PING_INTERVAL: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// One address's routes, with or without TLS.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) routes: Router,
    pub(crate) tls: Option<TlsAcceptor>,
}

impl Endpoint {
    /// Serves until `stop`, then lets the requests in flight finish.
    pub(crate) async fn serve(self, listener: TcpListener, stop: CancellationToken) {
        let connections = TaskTracker::new();
        while let Some((stream, peer)) = stop.run_until_cancelled(accept(&listener)).await {
            connections.spawn(self.clone().connect(stream, peer, stop.child_token()));
        }
        drop(listener);
        connections.close();
        connections.wait().await;
    }

    async fn connect(self, stream: TcpStream, peer: SocketAddr, stop: CancellationToken) {
        if let Err(error) = stream.set_nodelay(true) {
            tracing::debug!(%peer, %error, "cannot set TCP_NODELAY");
        }
        let Some(acceptor) = self.tls else {
            return converse(stream, http1(), self.routes, stop).await;
        };
        let handshake = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream));
        match stop.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => {
                let negotiated = stream.get_ref().1.alpn_protocol();
                let protocol = if negotiated == Some(b"h2") {
                    http2()
                } else {
                    http1()
                };
                converse(stream, protocol, self.routes, stop).await;
            }
            // A wrong caBundle shows up here. A TCP probe that hangs up does not.
            Some(Ok(Err(error))) if error.kind() == std::io::ErrorKind::InvalidData => {
                tracing::warn!(%peer, %error, "TLS handshake failed");
            }
            _ => tracing::debug!(%peer, "TLS handshake not completed"),
        }
    }
}

/// An accept error, such as running out of file descriptors, passes.
async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    let mut reported = false;
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if !std::mem::replace(&mut reported, true) {
                    tracing::warn!(%error, "cannot accept a connection; trying again");
                }
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

fn http1() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new()).http1_only();
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT);
    builder
}

fn http2() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new()).http2_only();
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL);
    builder
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    protocol: Builder<TokioExecutor>,
    routes: Router,
    stop: CancellationToken,
) {
    let asked = AtomicBool::new(false);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        asked.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let mut connection = pin!(protocol.serve_connection(TokioIo::new(stream), service));
    let served = async {
        match timeout(FIRST_REQUEST_TIMEOUT, connection.as_mut()).await {
            Ok(outcome) => outcome,
            Err(_) if asked.load(Ordering::Relaxed) => connection.as_mut().await,
            Err(silence) => Err(silence.into()),
        }
    };
    let outcome = match stop.run_until_cancelled(served).await {
        Some(outcome) => outcome,
        None => {
            connection.as_mut().graceful_shutdown();
            timeout(DRAIN_TIMEOUT, connection)
                .await
                .unwrap_or_else(|late| Err(late.into()))
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "connection ended");
    }
}
