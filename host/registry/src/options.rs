//! How to reach registries.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::{Host, Url};

use crate::Error;

/// The same for every registry. Files are read at each use, so they can rotate.
#[derive(Clone, Debug)]
pub struct Options {
    /// PEM files of CAs to trust besides the system's.
    pub ca_files: Vec<PathBuf>,
    /// Each `HOST[:PORT]` that is spoken to without TLS.
    pub plain_http: Vec<String>,
    /// For a whole push or pull.
    pub timeout: Duration,
    /// Where pulled modules are kept.
    pub cache_dir: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ca_files: Vec::new(),
            plain_http: Vec::new(),
            timeout: Duration::from_secs(60),
            cache_dir: None,
        }
    }
}

impl Options {
    pub(crate) fn is_plain(&self, url: &Url) -> bool {
        (self.plain_http.iter()).any(|host| host.eq_ignore_ascii_case(url.authority()))
    }

    /// An agent that leaves redirects and statuses to its caller.
    pub(crate) fn agent(&self, registry: &Url) -> Result<Agent, Error> {
        let system = rustls_native_certs::load_native_certs().certs;
        let mut roots: Vec<_> = (system.iter())
            .map(|der| Certificate::from_der(der).to_owned())
            .collect();
        for file in &self.ca_files {
            roots.extend(read_certificates(file)?);
        }
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(provider);
        let mut config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")));
        if is_loopback(registry) {
            config = config.proxy(None);
        }
        Ok(config.build().new_agent())
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

fn read_certificates(file: &Path) -> Result<Vec<Certificate<'static>>, Error> {
    let fault = |cause| Error::File(file.to_owned(), cause);
    let text = std::fs::read(file).map_err(|error| fault(error.to_string()))?;
    let found: Vec<_> = (pem::parse_many(text).unwrap_or_default().iter())
        .filter(|block| block.tag() == "CERTIFICATE")
        .map(|block| Certificate::from_der(block.contents()).to_owned())
        .collect();
    if found.is_empty() {
        return Err(fault("it holds no PEM certificate".to_owned()));
    }
    Ok(found)
}
