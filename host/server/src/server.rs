//! The two listening addresses.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Unready;
use crate::listener::Endpoint;
use crate::{Handle, Identity, Options, TlsError, admin, webhook};

/// The admin address has its own connection limit, so a full webhook does not fail the probes.
const ADMIN_CONNECTIONS: usize = 128;

/// Why the server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// An address is taken, or is not one of this machine's.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address as it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// TLS cannot be set up.
    #[error(transparent)]
    Tls(#[from] TlsError),
}

/// A server that is listening. It is unready, and answers reviews with 503,
/// until its [`Handle`] is given a pipeline.
pub struct Server {
    handle: Arc<Handle>,
    webhook: JoinHandle<()>,
    stop_webhook: DropGuard,
    _stop_admin: DropGuard,
}

impl Server {
    /// Binds both addresses, each `HOST:PORT` or `:PORT`, and starts to serve.
    pub async fn start(
        address: &str,
        admin_address: &str,
        identity: Arc<Identity>,
        options: Options,
    ) -> Result<Self, StartError> {
        let handle = Arc::new(Handle::new(options));
        let webhook = Endpoint {
            routes: webhook::routes(Arc::clone(&handle)),
            connections: options.connections,
            handle: Arc::clone(&handle),
            tls: Some(TlsAcceptor::from(Arc::new(identity.server_config()?))),
        };
        let admin = Endpoint {
            routes: admin::routes(Arc::clone(&handle)),
            connections: ADMIN_CONNECTIONS,
            handle: Arc::clone(&handle),
            tls: None,
        };
        let (listener, address) = bind(address).await?;
        let (admin_listener, admin_address) = bind(admin_address).await?;
        tracing::info!("webhook listening on https://{address}");
        tracing::info!("probes and metrics listening on http://{admin_address}");

        let (stop_webhook, stop_admin) = (CancellationToken::new(), CancellationToken::new());
        tokio::spawn(admin.serve(admin_listener, stop_admin.clone()));
        Ok(Self {
            handle,
            webhook: tokio::spawn(webhook.serve(listener, stop_webhook.clone())),
            stop_webhook: stop_webhook.drop_guard(),
            _stop_admin: stop_admin.drop_guard(),
        })
    }

    /// The means to give it policies and to say whether it is ready.
    pub fn handle(&self) -> &Arc<Handle> {
        &self.handle
    }

    /// Stops accepting, and waits for the requests in flight. The probes answer until then.
    pub async fn drain(self) {
        self.handle.readiness().set(Unready::ShuttingDown);
        drop(self.stop_webhook);
        if let Err(error) = self.webhook.await {
            tracing::error!(%error, "the webhook did not stop cleanly");
        }
    }
}

async fn bind(address: &str) -> Result<(TcpListener, SocketAddr), StartError> {
    let bound = async {
        let listener = match address.strip_prefix(':') {
            // Every interface, on IPv6 too where the machine has it.
            Some(port) => match TcpListener::bind(format!("[::]:{port}")).await {
                Ok(listener) => listener,
                Err(_) => TcpListener::bind(format!("0.0.0.0:{port}")).await?,
            },
            None => TcpListener::bind(address).await?,
        };
        let local = listener.local_addr()?;
        Ok((listener, local))
    };
    bound.await.map_err(|cause| StartError::Listen {
        address: address.to_owned(),
        cause,
    })
}
