//! The webhook's certificate.

mod clients;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, NoServerSessionStorage, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use x509_parser::prelude::{FromDer, X509Certificate};

use self::clients::Clients;

/// Why a certificate cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// A file is missing or is not what it should be.
    #[error("cannot read the TLS {what} {}: {cause}", path.display())]
    Read {
        /// `certificate`, `private key` or `client CA`.
        what: &'static str,
        /// The file.
        path: PathBuf,
        /// What is wrong with it. It never quotes the file.
        cause: String,
    },
    /// The key is not the certificate's.
    #[error("the TLS private key {} does not belong to the certificate {}", key.display(), certificate.display())]
    Mismatch {
        /// The certificate's file.
        certificate: PathBuf,
        /// The key's file.
        key: PathBuf,
    },
    /// rustls does not support the certificate or key.
    #[error("cannot use the TLS certificate and key: {0}")]
    Unusable(#[from] rustls::Error),
}

/// The certificate that new connections are shown, and the clients that may
/// make them. A change leaves open connections alone.
#[derive(Debug, Default)]
pub struct Identity {
    shown: ArcSwapOption<CertifiedKey>,
    clients: Option<Arc<Clients>>,
}

impl Identity {
    /// One that requires a client certificate from a CA in this file, with one
    /// of these common names if any are given.
    pub fn for_clients(ca: &Path, names: &[String]) -> Result<Self, TlsError> {
        Ok(Self {
            shown: ArcSwapOption::empty(),
            clients: Some(Clients::new(ca, names)?.into()),
        })
    }

    /// Reads the clients' CA again, if there is one.
    pub fn reload_client_ca(&self) -> Result<(), TlsError> {
        self.clients.as_deref().map_or(Ok(()), Clients::reload)
    }

    /// Shows a PEM certificate chain from now on, and says whether it is new.
    pub fn load(&self, certificate: &Path, key: &Path) -> Result<bool, TlsError> {
        let chain = read_chain(certificate).map_err(unreadable("certificate", certificate))?;
        let private = PrivateKeyDer::from_pem_file(key).map_err(unreadable("private key", key))?;
        self.replace(chain, private).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => TlsError::Mismatch {
                certificate: certificate.to_owned(),
                key: key.to_owned(),
            },
            error => error.into(),
        })
    }

    /// As [`Self::load`], for a certificate that is in no file.
    pub fn show(&self, leaf: &CertificateDer<'static>, key_pem: &str) -> Result<bool, TlsError> {
        let private = PrivateKeyDer::from_pem_slice(key_pem.as_bytes())
            .map_err(|_| rustls::Error::General("the key is not well-formed PEM".to_owned()))?;
        Ok(self.replace(vec![leaf.clone()], private)?)
    }

    /// When the certificate ends, in seconds since the epoch.
    pub fn expiry(&self) -> Option<i64> {
        let shown = self.shown.load_full()?;
        let (_, fields) = X509Certificate::from_der(shown.cert.first()?).ok()?;
        Some(fields.validity().not_after.timestamp())
    }

    fn replace(
        &self,
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<bool, rustls::Error> {
        if self.shown.load_full().is_some_and(|old| old.cert == chain) {
            return Ok(false);
        }
        let next = CertifiedKey::from_der(chain, key, &provider())?;
        self.shown.store(Some(next.into()));
        Ok(true)
    }

    pub(crate) fn server_config(self: Arc<Self>) -> Result<ServerConfig, TlsError> {
        let builder = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()?;
        let builder = match self.clients.clone() {
            Some(clients) => builder.with_client_cert_verifier(clients),
            None => builder.with_no_client_auth(),
        };
        let mut config = builder.with_cert_resolver(self);
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        // A resumed session would outlive a change of certificate or client CA.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(config)
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.shown.load_full()
    }
}

fn provider() -> CryptoProvider {
    aws_lc_rs::default_provider()
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, pem::Error> {
    let chain: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    if chain.is_empty() {
        return Err(pem::Error::NoItemsFound);
    }
    Ok(chain)
}

fn unreadable(what: &'static str, path: &Path) -> impl FnOnce(pem::Error) -> TlsError {
    move |error| TlsError::Read {
        what,
        path: path.to_owned(),
        cause: match error {
            pem::Error::Io(error) => error.to_string(),
            pem::Error::NoItemsFound => format!("it holds no PEM {what}"),
            _ => "it is not well-formed PEM".to_owned(),
        },
    }
}
