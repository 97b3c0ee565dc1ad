//! One keep-alive HTTP connection.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request, Version, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

/// The version of HTTP to speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP/1.1.
    Http1,
    /// HTTP/2.
    Http2,
}

/// A server, and how to talk to it.
#[derive(Clone)]
pub struct Endpoint {
    address: SocketAddr,
    name: ServerName<'static>,
    tls: Option<Arc<ClientConfig>>,
    protocol: Protocol,
}

impl Endpoint {
    /// HTTP/1.1 without TLS.
    pub fn plain(address: SocketAddr) -> Self {
        Self {
            address,
            name: address.ip().into(),
            tls: None,
            protocol: Protocol::Http1,
        }
    }

    /// TLS, trusting only the certificates in `ca_pem`.
    pub fn tls(address: SocketAddr, ca_pem: &str, protocol: Protocol) -> Self {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(ca_pem.as_bytes()) {
            (roots.add(certificate.expect("a PEM certificate"))).expect("a usable CA");
        }
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("the provider supports the default versions")
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = vec![match protocol {
            Protocol::Http1 => b"http/1.1".to_vec(),
            Protocol::Http2 => b"h2".to_vec(),
        }];
        Self {
            address,
            name: address.ip().into(),
            tls: Some(Arc::new(config)),
            protocol,
        }
    }

    /// Expects a certificate for this host name, not for the address.
    pub fn named(self, host: &str) -> Self {
        let name = ServerName::try_from(host.to_owned()).expect("a host name");
        Self { name, ..self }
    }

    /// The TLS settings, for a test that drives the socket itself.
    pub fn tls_config(&self) -> Option<Arc<ClientConfig>> {
        self.tls.clone()
    }

    /// Opens a connection on the current tokio runtime.
    pub async fn connect(&self) -> io::Result<Connection> {
        let socket = TcpStream::connect(self.address).await?;
        socket.set_nodelay(true)?;
        let sender = match self.tls_config() {
            Some(config) => {
                let stream = TlsConnector::from(config).connect(self.name.clone(), socket);
                handshake(stream.await?, self.protocol).await
            }
            None => handshake(socket, self.protocol).await,
        };
        Ok(Connection {
            sender: sender.map_err(io::Error::other)?,
            address: self.address,
        })
    }
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    protocol: Protocol,
) -> hyper::Result<Sender> {
    let stream = TokioIo::new(stream);
    Ok(match protocol {
        Protocol::Http1 => {
            let (sender, driver) = http1::handshake(stream).await?;
            tokio::spawn(driver);
            Sender::Http1(sender)
        }
        Protocol::Http2 => {
            let (sender, driver) = http2::handshake(TokioExecutor::new(), stream).await?;
            tokio::spawn(driver);
            Sender::Http2(sender)
        }
    })
}

/// An open connection. Most tests want the blocking [`Client`](crate::Client).
pub struct Connection {
    sender: Sender,
    address: SocketAddr,
}

impl Connection {
    /// Waits until it can take a request or has closed, as it does soon after `Connection: close`.
    pub(crate) async fn is_usable(&mut self) -> bool {
        match &mut self.sender {
            Sender::Http1(sender) => sender.ready().await.is_ok(),
            Sender::Http2(sender) => sender.ready().await.is_ok(),
        }
    }

    /// Sends a request whose URI is a path, and reads the whole response.
    pub async fn send(&mut self, request: Request<Bytes>) -> io::Result<Response> {
        self.exchange(request).await.map_err(io::Error::other)
    }

    async fn exchange(
        &mut self,
        request: Request<Bytes>,
    ) -> Result<Response, Box<dyn std::error::Error + Send + Sync>> {
        let mut request = request.map(Full::new);
        let response = match &mut self.sender {
            Sender::Http1(sender) => {
                let host = self.address.to_string().parse()?;
                request.headers_mut().insert(header::HOST, host);
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Sender::Http2(sender) => {
                *request.uri_mut() =
                    format!("https://{}{}", self.address, request.uri()).parse()?;
                sender.ready().await?;
                sender.send_request(request).await?
            }
        };
        let (head, body) = response.into_parts();
        Ok(Response {
            status: head.status.as_u16(),
            version: head.version,
            headers: head.headers,
            body: String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned(),
        })
    }
}

/// A whole HTTP response.
#[derive(Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The version that the server answered in.
    pub version: Version,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: String,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body as JSON, whatever the status.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("the body is not JSON ({error}): {self:?}"),
        }
    }

    /// Asserts a 2xx status, and returns the body as JSON.
    #[track_caller]
    pub fn success(&self) -> Value {
        assert!(self.is_success(), "HTTP {}: {}", self.status, self.body);
        self.json()
    }
}
