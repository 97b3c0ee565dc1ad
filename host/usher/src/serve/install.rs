//! The server's certificate and its registration.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use rustls::pki_types::DnsName;
use usher_cluster::Cluster;
use usher_controllers::install::{Files, FilesError, Installer, SecretSettings};
use usher_controllers::replicas::OwnReport;
use usher_server::{Handle, Identity};

use super::source::SourceOptions;

pub const DEFAULT_NAME: &str = "usher";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error("{0} needs a cluster: run in one, or give --kubeconfig")]
    NoCluster(&'static str),
}

#[derive(clap::Args)]
pub struct InstallOptions {
    /// The certificate chain, as PEM; reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    #[arg(required_unless_present = "tls_secret")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// The CA bundle that --register writes [default: leave caBundle alone]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// Make and rotate a CA and a certificate, in this Secret of Usher's namespace
    #[arg(long, value_name = "NAME", requires = "tls_name", value_parser = object_name)]
    #[arg(conflicts_with_all = ["tls_cert", "tls_key", "tls_ca"])]
    tls_secret: Option<String>,

    /// A DNS name or IP address for that certificate; may be repeated
    #[arg(long, value_name = "HOST", conflicts_with = "tls_cert", value_parser = host)]
    tls_name: Vec<String>,

    /// How long that certificate and its CA are valid; they are replaced halfway
    #[arg(long, value_name = "DURATION", default_value = "365d", value_parser = lifetime)]
    #[arg(conflicts_with = "tls_cert")]
    tls_lifetime: Duration,

    /// Require a client certificate from a CA in this file
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,

    /// Require this common name in it; may be repeated
    #[arg(long, value_name = "CN", requires = "client_ca")]
    client_name: Vec<String>,

    /// Fill in the two existing webhook configurations of this name [default: usher]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = DEFAULT_NAME)]
    #[arg(value_parser = object_name)]
    pub register: Option<String>,
}

/// TLS that is ready for a server.
pub struct Tls<'a> {
    options: &'a InstallOptions,
    identity: Arc<Identity>,
    files: Files,
}

impl InstallOptions {
    pub fn open(&self) -> Result<Tls<'_>, FilesError> {
        let identity = Arc::new(match &self.client_ca {
            Some(ca) => Identity::for_clients(ca, &self.client_name)?,
            None => Identity::default(),
        });
        let pair = self.tls_cert.clone().zip(self.tls_key.clone());
        Ok(Tls {
            options: self,
            files: Files::open(Arc::clone(&identity), pair, self.tls_ca.clone())?,
            identity,
        })
    }
}

impl Tls<'_> {
    pub fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.identity)
    }

    /// Keeps the certificate and the registration up to date, in the background.
    pub fn start(
        self,
        cluster: Option<&Arc<Cluster>>,
        source: &SourceOptions,
        server: &Arc<Handle>,
        report: &OwnReport,
    ) -> Result<(), Error> {
        let options = self.options;
        let flag = (options.tls_secret.as_ref().map(|_| "--tls-secret"))
            .or(options.register.as_ref().map(|_| "--register"));
        if let Some(flag) = flag {
            let cluster = cluster.ok_or(Error::NoCluster(flag))?;
            let namespace = source.namespace(cluster);
            let mut installer =
                Installer::new(cluster.clone(), &namespace, server.clone(), &self.files);
            if let Some(name) = &options.tls_secret {
                let settings = SecretSettings {
                    name: name.clone(),
                    names: options.tls_name.iter().cloned().collect(),
                    lifetime: options.tls_lifetime,
                };
                installer.keep_secret(settings, self.identity);
            }
            if let Some(name) = &options.register {
                installer.register(name, report.clone());
            }
            tokio::spawn(installer.run());
        }
        self.files.follow(Arc::clone(server));
        Ok(())
    }
}

pub fn object_name(text: &str) -> Result<String, &'static str> {
    let allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
    (text.starts_with(char::is_alphanumeric) && text.chars().all(allowed))
        .then(|| text.to_owned())
        .ok_or("a name has lower-case letters, digits, `-` and `.`")
}

fn host(text: &str) -> Result<String, &'static str> {
    match (text.parse::<IpAddr>(), DnsName::try_from(text)) {
        (Ok(address), _) => Ok(address.to_string()),
        (_, Ok(_)) => Ok(text.to_ascii_lowercase()),
        _ => Err("it is neither a DNS name nor an IP address"),
    }
}

/// Such as `90d` or `1h30m`.
pub fn duration(text: &str) -> Option<Duration> {
    let span = text.parse::<Span>().ok()?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    signed.try_into().ok()
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    duration(text)
        .filter(|duration| (30..=3650 * 86_400).contains(&duration.as_secs()))
        .ok_or("it is not a duration from 30s to 3650d, such as 90d or 12h")
}
