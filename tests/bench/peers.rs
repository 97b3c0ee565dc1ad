//! The webhooks that can be measured.

use std::fs;
use std::path::{Path, PathBuf};

use url::{Host, Url};
use usher_testkit::{
    Certificate, Client, Daemon, Endpoint, Port, Protocol, Scratch, Server, ServerBuilder, program,
};

use crate::process::{self, Cores};
use crate::{Result, configs};

/// A running webhook.
pub trait Peer {
    fn endpoint(&self) -> Endpoint;
    /// None if it is not a child of the benchmark.
    fn process_id(&self) -> Option<u32>;
}

impl Peer for Server {
    fn endpoint(&self) -> Endpoint {
        self.endpoint(Protocol::Http1)
    }

    fn process_id(&self) -> Option<u32> {
        Some(self.id())
    }
}

/// Usher on the server's core, with this configuration or its default set.
pub fn usher(cores: &Cores, config: Option<&str>) -> Server {
    let start = || {
        let command = cores.on_server(process::USHER).arg("serve");
        let server = ServerBuilder::new(command).env("USHER_CACHE_DIR", process::warm_cache());
        match config {
            Some(config) => server.config(config).start(),
            None => server.start(),
        }
    };
    // The first start fills the compile cache, so every run measures a warm one.
    drop(start());
    start()
}

/// Usher with its default set and nothing compiled yet, as a new Pod starts.
pub fn cold_usher(cores: &Cores) -> ServerBuilder {
    let command = cores.on_server(process::USHER).arg("serve");
    ServerBuilder::new(command).env("USHER_CACHE_DIR", "")
}

/// OPA, on the server's core.
pub struct Opa {
    process: Daemon,
    endpoint: Endpoint,
    _port: Port,
    _files: Scratch,
}

impl Opa {
    pub fn program() -> Result<PathBuf> {
        Ok(program("opa").ok_or("this part needs opa")?)
    }

    pub fn start(cores: &Cores) -> Result<Self> {
        Self::with(cores, &[], &[configs::FIVE_CHECKS_IN_REGO])
    }

    pub fn with(cores: &Cores, flags: &[&str], modules: &[&str]) -> Result<Self> {
        let (port, files, certificate) = (Port::reserve(), Scratch::new(), Certificate::generate());
        let process = (cores.on_server(Self::program()?))
            // Like Usher, it logs no line for a request, and calls no one.
            .args([
                "run",
                "--server",
                "--log-level=error",
                "--skip-version-check",
            ])
            .arg(format!("--addr={}", port.address()))
            .arg("--tls-cert-file")
            .arg(files.write("tls.crt", &certificate.pem))
            .arg("--tls-private-key-file")
            .arg(files.write("tls.key", &certificate.key_pem))
            .args(flags)
            .args(
                modules
                    .iter()
                    .enumerate()
                    .map(|(at, it)| files.write(&format!("{at}.rego"), it)),
            )
            .spawn(&files.path().join("opa.log"));
        let endpoint = Endpoint::tls(port.address(), &certificate.pem, Protocol::Http1);
        process.wait_until("OPA", || Client::new(endpoint.clone()).is_ok("/health"));
        Ok(Self {
            process,
            endpoint,
            _port: port,
            _files: files,
        })
    }
}

impl Peer for Opa {
    fn endpoint(&self) -> Endpoint {
        self.endpoint.clone()
    }

    fn process_id(&self) -> Option<u32> {
        Some(self.process.id())
    }
}

/// A webhook that is already running.
pub struct Remote(Endpoint);

impl Remote {
    pub fn new(url: &Url, ca: Option<&Path>) -> Result<Self> {
        let addresses = (url.socket_addrs(|| None)).map_err(|error| format!("{url}: {error}"))?;
        // Of `localhost`'s two addresses, a server is likelier to have the first kind.
        let address = addresses
            .into_iter()
            .min_by_key(|address| address.is_ipv6());
        let address = address.ok_or_else(|| format!("{url} has no address"))?;
        let endpoint = match (url.scheme(), ca) {
            ("http", _) => Endpoint::plain(address),
            ("https", Some(ca)) => {
                let pem = fs::read_to_string(ca);
                let pem = pem.map_err(|error| format!("{}: {error}", ca.display()))?;
                Endpoint::tls(address, &pem, Protocol::Http1)
            }
            _ => return Err(format!("{url}: use http, or https with --peer-ca").into()),
        };
        Ok(Self(match url.host() {
            Some(Host::Domain(name)) => endpoint.named(name),
            _ => endpoint,
        }))
    }
}

impl Peer for Remote {
    fn endpoint(&self) -> Endpoint {
        self.0.clone()
    }

    fn process_id(&self) -> Option<u32> {
        None
    }
}
