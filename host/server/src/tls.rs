//! The webhook's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

/// Why a certificate cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// A file is missing or is not what it should be.
    #[error("cannot read the TLS {what} {}: {cause}", path.display())]
    Read {
        /// `certificate` or `private key`.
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

/// The certificate that new connections are shown.
#[derive(Debug)]
pub struct Identity(ArcSwap<CertifiedKey>);

impl Identity {
    /// Reads a PEM certificate chain and its private key.
    pub fn from_files(certificate: &Path, key: &Path) -> Result<Self, TlsError> {
        let chain = read_chain(certificate).map_err(unreadable("certificate", certificate))?;
        let private = PrivateKeyDer::from_pem_file(key).map_err(unreadable("private key", key))?;
        match CertifiedKey::from_der(chain, private, &provider()) {
            Ok(certified) => Ok(Self(ArcSwap::from_pointee(certified))),
            Err(rustls::Error::InconsistentKeys(_)) => Err(TlsError::Mismatch {
                certificate: certificate.to_owned(),
                key: key.to_owned(),
            }),
            Err(error) => Err(error.into()),
        }
    }

    /// Shows another certificate from now on. Open connections are untouched.
    pub fn replace(&self, next: Self) {
        self.0.store(next.0.into_inner());
    }

    pub(crate) fn server_config(self: Arc<Self>) -> Result<ServerConfig, TlsError> {
        let mut config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self);
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.load_full())
    }
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is the provider that kube's client uses"
)]
fn provider() -> CryptoProvider {
    ring::default_provider()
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
