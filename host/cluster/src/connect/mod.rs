//! Builds the HTTP client for a cluster, from kube's layers.
//!
//! kube's ready-made client has no place for another certificate verifier, runs
//! an exec plugin three times, and does not trim a token file.

pub(crate) mod kubeconfig;
mod proxy;
mod token_file;

use std::sync::Arc;
use std::time::Duration;

use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::middleware::AuthLayer;
use kube::client::{Body, ConfigExt};
use kube::config::InClusterError;
use tower::{BoxError, ServiceBuilder};

pub(crate) use self::token_file::TokenFile;
use crate::api::Api;
use crate::error::root_cause;

const KEEPALIVE: Duration = Duration::from_secs(30);

/// Why there is no connection to a cluster. None holds a password or a token.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The kubeconfig is missing, malformed or lacks the context.
    #[error("cannot use the kubeconfig {file}: {cause}")]
    Kubeconfig {
        /// The file, or where it was looked for.
        file: String,
        cause: String,
    },
    /// The Pod has no usable ServiceAccount token.
    #[error("cannot use this Pod's ServiceAccount: {0}")]
    InCluster(#[from] InClusterError),
    /// The credentials or certificates are unusable.
    #[error("cannot set up a client for the cluster: {0}")]
    Client(String),
    #[error("cannot use the proxy: it is not an http, https or socks5 URL")]
    Proxy,
    /// The API server does not answer, or refuses the credentials.
    #[error("cannot read the cluster at {url}: {cause}")]
    Unreachable { url: String, cause: String },
}

fn unusable(error: impl std::error::Error + 'static) -> ConnectError {
    ConnectError::Client(root_cause(&error))
}

pub(crate) fn open(mut config: Config) -> Result<Api, ConnectError> {
    // It fails only if an earlier call has installed the provider.
    rustls::crypto::aws_lc_rs::default_provider()
        .install_default()
        .ok();
    let token_file = TokenFile::take_from(&mut config.auth_info)?;
    let auth = config.auth_layer().map_err(unusable)?;
    if auth.is_some() || token_file.is_some() {
        // There is a token, so kube need not run the plugin again to look for a certificate.
        (config.auth_info.exec, config.auth_info.auth_provider) = (None, None);
    }
    let mut tls =
        (config.rustls_client_config()).map_err(|error| ConnectError::Client(error.to_string()))?;
    if let Some(roots) = config
        .root_cert
        .clone()
        .filter(|_| !config.accept_invalid_certs)
    {
        let verifier = usher_net::Verifier::new(
            roots.into_iter().map(Into::into).collect(),
            config.root_cert_file.clone(),
        );
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    let mut builder = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().map_err(unusable)?;
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let builder = builder.enable_http1();

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    tcp.set_keepalive(Some(KEEPALIVE));
    let client = match config.proxy_url.as_ref().map(proxy::parse).transpose()? {
        None => client(&config, auth, builder.wrap_connector(tcp)),
        Some(proxy) if matches!(proxy.uri().scheme_str(), Some("socks5" | "socks5h")) => {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            client(&config, auth, builder.wrap_connector(socks))
        }
        Some(proxy) => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy(&config, tcp)?);
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            client(&config, auth, builder.wrap_connector(tunnel))
        }
    };
    Ok(Api::new(client?, token_file))
}

/// As in client-go, an `https` proxy is verified against the cluster's CA. It gets no credentials.
fn to_proxy(
    cluster: &Config,
    tcp: HttpConnector,
) -> Result<HttpsConnector<HttpConnector>, ConnectError> {
    let mut config = Config::new(cluster.cluster_url.clone());
    config.root_cert.clone_from(&cluster.root_cert);
    config.accept_invalid_certs = cluster.accept_invalid_certs;
    config
        .rustls_https_connector_with_connector(tcp)
        .map_err(unusable)
}

fn client(
    config: &Config,
    auth: Option<AuthLayer>,
    connector: impl Connect + Clone + Send + Sync + 'static,
) -> Result<kube::Client, ConnectError> {
    let http: Client<_, Body> = (Client::builder(TokioExecutor::new()))
        .pool_timer(TokioTimer::new())
        .build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(auth)
        .layer(config.extra_headers_layer().map_err(unusable)?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, &config.default_namespace))
}
