//! Accepts connections and serves HTTP on them.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Handle;
use crate::activity::{Activity, ActivityStream, CloseReason, Stage};
use crate::connections::{OpenConnections, Room};

/// These bound what one connection buffers, headers included.
const BUFFER: usize = 32 << 10;
const HTTP2_WINDOW: u32 = 128 << 10;
/// No request outlives this: see `deadline`.
const DRAIN_TIMEOUT: Duration = crate::deadline::LONGEST;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// One address's routes, with or without TLS.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) routes: Router,
    pub(crate) connections: usize,
    pub(crate) handle: Arc<Handle>,
    pub(crate) tls: Option<TlsAcceptor>,
}

impl Endpoint {
    /// Serves until `stop`, then lets the requests in flight finish.
    pub(crate) async fn serve(self, listener: TcpListener, stop: CancellationToken) {
        let connections = TaskTracker::new();
        let mut open = OpenConnections::new(self.connections);
        while let Some((stream, peer)) = stop.run_until_cancelled(accept(&listener)).await {
            match open.make_room().await {
                Room::Free => {}
                Room::Made => self.handle.metrics.count_dropped("evicted"),
                Room::Full => {
                    self.handle.metrics.count_shed("connections");
                    continue;
                }
            }
            let activity = Activity::new();
            let connection =
                self.clone()
                    .connect(stream, peer, Arc::clone(&activity), stop.child_token());
            open.add(activity, connections.spawn(connection).abort_handle());
        }
        drop(listener);
        connections.close();
        connections.wait().await;
    }

    async fn connect(
        self,
        stream: TcpStream,
        peer: SocketAddr,
        activity: Arc<Activity>,
        stop: CancellationToken,
    ) {
        if let Err(error) = stream.set_nodelay(true) {
            tracing::debug!(%peer, %error, "cannot set TCP_NODELAY");
        }
        let Some(acceptor) = &self.tls else {
            let stream = ActivityStream(stream, Arc::clone(&activity));
            return self.converse(stream, http1(), activity, stop).await;
        };
        // rustls reads 4 KiB at a time, which is half of a typical review.
        let stream = BufReader::new(stream);
        let handshake = timeout(self.handle.options.client_timeout, acceptor.accept(stream));
        match stop.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => {
                let negotiated = stream.get_ref().1.alpn_protocol();
                if negotiated == Some(b"h2") {
                    self.converse(stream, http2(&self.handle), activity, stop)
                        .await;
                } else {
                    let stream = ActivityStream(stream, Arc::clone(&activity));
                    self.converse(stream, http1(), activity, stop).await;
                }
            }
            // A wrong caBundle shows up here. A TCP probe that hangs up does not.
            Some(Ok(Err(error))) if error.kind() == std::io::ErrorKind::InvalidData => {
                tracing::warn!(%peer, %error, "TLS handshake failed");
            }
            Some(Err(_)) => self.handle.metrics.count_dropped("handshake"),
            _ => tracing::debug!(%peer, "TLS handshake not completed"),
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        protocol: Builder<TokioExecutor>,
        activity: Arc<Activity>,
        stop: CancellationToken,
    ) {
        let routes = TowerToHyperService::new(self.routes.clone());
        let service = service_fn(|mut request: http::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(activity.arrive());
            let (open, response) = (activity.enter(Stage::Open), routes.call(request));
            async move {
                let _open = open;
                response.await
            }
        });
        let mut connection = pin!(protocol.serve_connection(TokioIo::new(stream), service));
        let Handle {
            options, metrics, ..
        } = &*self.handle;
        let served = async {
            tokio::select! {
                biased;
                outcome = connection.as_mut() => return outcome,
                () = stop.cancelled() => {}
                reason = activity.watch(options) => if let CloseReason::Slow(stage) = reason {
                    metrics.count_dropped(stage);
                    return Ok(());
                }
            }
            connection.as_mut().graceful_shutdown();
            timeout(DRAIN_TIMEOUT, connection).await?
        };
        if let Err(error) = served.await {
            tracing::debug!(%error, "connection ended");
        }
    }
}

/// Accepts the next connection. An error, such as running out of file descriptors, is waited out.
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
    builder.http1().max_buf_size(BUFFER);
    builder
}

fn http2(Handle { options, .. }: &Handle) -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new()).http2_only();
    builder
        .http2()
        // Allow more streams than can be judged, so that overload is refused and not queued in
        // the client.
        .max_concurrent_streams(options.requests as u32 + 100)
        .initial_connection_window_size(HTTP2_WINDOW)
        .initial_stream_window_size(HTTP2_WINDOW)
        .max_send_buf_size(BUFFER)
        // A client that is stuck in a request's headers cannot answer a ping.
        .timer(TokioTimer::new())
        .keep_alive_interval(options.client_timeout)
        .keep_alive_timeout(options.client_timeout);
    builder
}
