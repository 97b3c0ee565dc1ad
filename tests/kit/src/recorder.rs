//! A webhook that allows everything and remembers what it was sent.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::{Certificate, Namespace, Registration, Response as Answer};

/// The object of the last dry run, by URL path.
type Seen = Arc<Mutex<HashMap<String, Value>>>;

/// Shows what the API server sends to webhooks for objects of one namespace.
pub struct Recorder<'a> {
    // Dropped in this order: the API server stops calling before the webhook stops.
    _registration: Registration<'a>,
    _runtime: Runtime,
    namespace: &'a Namespace<'a>,
    seen: Seen,
}

/// What came of one dry run.
pub struct Recording {
    /// The object at `/mutate`, if it got that far.
    pub mutate: Option<Value>,
    /// The object at `/validate`, if it got that far.
    pub validate: Option<Value>,
    /// The API server's answer.
    pub answer: Answer,
}

impl<'a> Recorder<'a> {
    /// Starts the webhook and registers it for every namespaced kind.
    pub fn start(namespace: &'a Namespace<'a>) -> Self {
        let (listener, address, runtime) = crate::listen::on_loopback();
        let (certificate, seen) = (Certificate::generate(), Seen::default());
        runtime.spawn(serve(listener, acceptor(&certificate), seen.clone()));
        let rules = json!([{
            "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"],
            "operations": ["CREATE"], "scope": "Namespaced",
        }]);
        let webhook = namespace.plane().webhook_at(address, &certificate);
        Self {
            _registration: webhook.namespace(namespace.name()).rules(rules).register(),
            _runtime: runtime,
            namespace,
            seen,
        }
    }

    /// Asks what would come of creating an object.
    pub fn dry_run(&self, object: &Value) -> Recording {
        let answer = self.namespace.dry_run(object);
        let mut seen = self.seen.lock().expect("the recordings");
        Recording {
            mutate: seen.remove("/mutate"),
            validate: seen.remove("/validate"),
            answer,
        }
    }
}

pub(crate) fn acceptor(certificate: &Certificate) -> TlsAcceptor {
    let chain = CertificateDer::from_pem_slice(certificate.pem.as_bytes()).expect("a certificate");
    let key = PrivateKeyDer::from_pem_slice(certificate.key_pem.as_bytes()).expect("a key");
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|config| {
            config
                .with_no_client_auth()
                .with_single_cert(vec![chain], key)
        });
    Arc::new(config.expect("a TLS configuration")).into()
}

async fn serve(listener: TcpListener, acceptor: TlsAcceptor, seen: Seen) {
    while let Ok((stream, _)) = listener.accept().await {
        let (acceptor, seen) = (acceptor.clone(), seen.clone());
        tokio::spawn(async move {
            let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
            let service = service_fn(move |request| record(request, seen.clone()));
            http1::Builder::new()
                .serve_connection(stream, service)
                .await
                .ok()
        });
    }
}

async fn record(
    request: Request<Incoming>,
    seen: Seen,
) -> Result<Response<String>, Box<dyn Error + Send + Sync>> {
    let path = request.uri().path().to_owned();
    let mut review: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    let mut request = review["request"].take();
    // Registration waits for its probe to be refused.
    review["response"] = json!({"uid": request["uid"], "allowed": path != "/probe"});
    // Controllers make objects of their own, but not as dry runs.
    if request["dryRun"] == true {
        seen.lock()
            .expect("the recordings")
            .insert(path, request["object"].take());
    }
    let response = Response::builder().header("content-type", "application/json");
    Ok(response.body(review.to_string())?)
}
