//! Mounted certificates.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::sync::watch;
use usher_server::{Handle, Identity, TlsError};

use crate::install::bundle::Bundle;
use crate::last_error::LastError;

/// Files are read by path each time, which follows a swapped `..data` link
/// and works where change notifications do not.
const INTERVAL: Duration = Duration::from_secs(1);

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    /// The certificate, its key or the clients' CA.
    #[error(transparent)]
    Tls(#[from] TlsError),
    /// The bundle to register.
    #[error("cannot read the CA bundle {}: {cause}", path.display())]
    Bundle {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}

/// The TLS files that a server was given.
pub struct Files {
    identity: Arc<Identity>,
    pair: Option<(PathBuf, PathBuf)>,
    ca: Option<PathBuf>,
    pub(crate) bundle: watch::Sender<Bundle>,
}

impl Files {
    /// Reads a certificate and key into `identity`, and the bundle to register.
    pub fn open(
        identity: Arc<Identity>,
        pair: Option<(PathBuf, PathBuf)>,
        ca: Option<PathBuf>,
    ) -> Result<Self, FilesError> {
        let files = Self {
            identity,
            pair,
            ca,
            bundle: watch::Sender::default(),
        };
        files.read_pair()?;
        files.read_bundle()?;
        Ok(files)
    }

    /// Keeps reading them. One that is unusable leaves the last good one in use.
    pub fn follow(self, server: Arc<Handle>) {
        let [mut pair, mut bundle, mut clients] = <[LastError; 3]>::default();
        std::thread::spawn(move || {
            while !server.is_shutting_down() {
                if self.pair.is_some() {
                    server.set_certificate_expiry(self.identity.expiry());
                }
                std::thread::sleep(INTERVAL);
                bundle.record("reload the CA bundle", self.read_bundle());
                clients.record("reload the client CA", self.identity.reload_client_ca());
                if pair.record("reload the certificate", self.read_pair()) == Some(true) {
                    tracing::info!("certificate reloaded");
                }
            }
        });
    }

    fn read_pair(&self) -> Result<bool, TlsError> {
        (self.pair.as_ref()).map_or(Ok(false), |(chain, key)| self.identity.load(chain, key))
    }

    fn read_bundle(&self) -> Result<(), FilesError> {
        if let Some(path) = &self.ca {
            let bundle = read_whole(path).map_err(|cause| FilesError::Bundle {
                path: path.clone(),
                cause,
            })?;
            self.bundle.send_replace(bundle);
        }
        Ok(())
    }
}

/// Refuses a file that is cut short, since a CA would go missing.
fn read_whole(path: &Path) -> Result<Bundle, String> {
    let text = std::fs::read(path).map_err(|error| error.to_string())?;
    let bundle = Bundle::parse(&text);
    if CertificateDer::pem_slice_iter(&text).any(|block| block.is_err()) {
        Err("it is not well-formed PEM".to_owned())
    } else if bundle.0.is_empty() {
        Err("it holds no PEM certificate".to_owned())
    } else {
        Ok(bundle)
    }
}
