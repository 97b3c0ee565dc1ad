//! How to reach registries.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use ureq::Agent;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use url::{Host, Url};

use crate::Error;
use crate::tls::Tls;

/// Docker trusts each `HOST/*.crt` here for that registry.
const DOCKER_CERTIFICATES: &str = "/etc/docker/certs.d";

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

    /// An agent that leaves proxies, redirects and statuses to its caller.
    pub(crate) fn agent(&self, host: &str) -> Result<Agent, Error> {
        let mut roots = rustls_native_certs::load_native_certs().certs;
        let dockers = std::fs::read_dir(Path::new(DOCKER_CERTIFICATES).join(host))
            .into_iter()
            .flatten()
            .flatten();
        let dockers = dockers
            .map(|it| it.path())
            .filter(|it| it.extension().is_some_and(|it| it == "crt"));
        for file in self.ca_files.iter().cloned().chain(dockers) {
            roots.extend(read_certificates(&file)?);
        }
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")));
        let connector =
            ().chain(ConnectProxyConnector::default())
                .chain(TcpConnector::default())
                .chain(Tls::trusting(roots));
        Ok(Agent::with_parts(
            config.build(),
            connector,
            DefaultResolver::default(),
        ))
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let fault = |cause| Error::File(file.to_owned(), cause);
    let text = std::fs::read(file).map_err(|error| fault(error.to_string()))?;
    let found: Vec<_> = (pem::parse_many(text).unwrap_or_default().iter())
        .filter(|block| block.tag() == "CERTIFICATE")
        .map(|block| block.contents().to_vec().into())
        .collect();
    if found.is_empty() {
        return Err(fault("it holds no PEM certificate".to_owned()));
    }
    Ok(found)
}
