//! A proxy in front of the real API server that fails the requests a test picks.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::recorder::acceptor;
use crate::{Certificate, ControlPlane, Endpoint, Protocol};

/// What a request gets in place of the API server's answer.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Status(u16),
    /// 429, with `Retry-After` in seconds.
    Throttled(u32),
    /// The connection closes with no answer.
    Disconnect,
}

type Rule = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

struct Shared {
    upstream: SocketAddr,
    connector: TlsConnector,
    rule: Mutex<Rule>,
    requests: Mutex<Vec<String>>,
}

/// Passes requests on, watches included, until it is given a rule.
pub struct FaultProxy {
    address: SocketAddr,
    kubeconfig: Value,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

impl FaultProxy {
    /// Starts a proxy that serves this certificate.
    pub fn start(plane: &ControlPlane, certificate: &Certificate) -> Self {
        let (listener, address, runtime) = crate::listen::on_loopback();
        let upstream = Endpoint::tls(plane.address(), &plane.certificate().pem, Protocol::Http1);
        let shared = Arc::new(Shared {
            upstream: plane.address(),
            connector: upstream.tls_config().expect("a TLS endpoint").into(),
            rule: Mutex::new(Box::new(|_| None)),
            requests: Mutex::default(),
        });
        runtime.spawn(serve(listener, acceptor(certificate), Arc::clone(&shared)));
        let admin = std::fs::read(plane.kubeconfig()).expect("a kubeconfig");
        let mut kubeconfig: Value = serde_json::from_slice(&admin).expect("JSON");
        kubeconfig["clusters"][0]["cluster"] = json!({
            "server": format!("https://{address}"),
            "certificate-authority-data": certificate.base64(),
        });
        Self {
            address,
            kubeconfig,
            shared,
            _runtime: runtime,
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The contents of an administrator's kubeconfig that leads through the proxy.
    pub fn kubeconfig(&self) -> Value {
        self.kubeconfig.clone()
    }

    /// Replaces the rule, which is given each request's path and query, and forgets past requests.
    pub fn inject(&self, rule: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        *self.shared.rule.lock().expect("the rule") = Box::new(rule);
        self.shared.requests.lock().expect("the requests").clear();
    }

    /// Fails this many of the requests whose path and query contain `part`.
    pub fn fail(&self, part: &'static str, times: usize, fault: Fault) {
        let mut faults = std::iter::repeat_n(fault, times);
        self.inject(move |uri| uri.contains(part).then(|| faults.next())?);
    }

    /// How many requests since the last rule had `part` in their path and query.
    pub fn count(&self, part: &str) -> usize {
        let requests = self.shared.requests.lock().expect("the requests");
        requests.iter().filter(|uri| uri.contains(part)).count()
    }
}

async fn serve(listener: TcpListener, acceptor: TlsAcceptor, shared: Arc<Shared>) {
    while let Ok((stream, _)) = listener.accept().await {
        let (acceptor, shared) = (acceptor.clone(), Arc::clone(&shared));
        tokio::spawn(async move {
            stream.set_nodelay(true).ok()?;
            let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
            let service = service_fn(move |request| answer(request, Arc::clone(&shared)));
            let server = hyper::server::conn::http1::Builder::new();
            server.serve_connection(stream, service).await.ok()
        });
    }
}

async fn answer(
    request: Request<Incoming>,
    shared: Arc<Shared>,
) -> Result<Response<Either<Incoming, Full<Bytes>>>, Box<dyn Error + Send + Sync>> {
    let uri = request.uri().to_string();
    let fault = shared.rule.lock().expect("the rule")(&uri);
    shared.requests.lock().expect("the requests").push(uri);
    let response = match fault {
        Some(Fault::Status(code)) => Response::builder().status(code),
        Some(Fault::Throttled(seconds)) => Response::builder()
            .status(429)
            .header("retry-after", seconds),
        Some(Fault::Disconnect) => return Err("an injected fault".into()),
        None => {
            let stream = TcpStream::connect(shared.upstream).await?;
            stream.set_nodelay(true)?;
            let stream = shared
                .connector
                .connect("localhost".try_into()?, stream)
                .await?;
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            return Ok(sender.send_request(request).await?.map(Either::Left));
        }
    };
    let status = json!({"kind": "Status", "status": "Failure", "message": "an injected fault"});
    Ok(response.body(Either::Right(status.to_string().into()))?)
}
