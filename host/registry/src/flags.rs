//! The command-line flags of every program that reaches registries.

use std::path::PathBuf;
use std::time::Duration;

use crate::Options;

// Global, because any command that takes a module may have to pull it.
#[derive(clap::Args)]
#[command(next_help_heading = "Registries")]
pub struct Flags {
    /// Trust the CAs in this PEM file as well as the system's
    #[arg(long, global = true, env = "USHER_REGISTRY_CA", value_name = "FILE")]
    registry_ca: Vec<PathBuf>,
    /// Speak to this registry without TLS, as is allowed on loopback
    #[arg(
        long,
        global = true,
        env = "USHER_REGISTRY_PLAIN_HTTP",
        value_name = "HOST[:PORT]",
        value_delimiter = ','
    )]
    registry_plain_http: Vec<String>,
    /// Give up a push or a pull after this long
    #[arg(long, global = true, env = "USHER_REGISTRY_TIMEOUT", value_name = "SECONDS", default_value_t = 60,
        value_parser = clap::value_parser!(u64).range(1..=3600))]
    registry_timeout: u64,
}

impl Flags {
    pub fn options(self, cache_dir: Option<PathBuf>) -> Options {
        Options {
            ca_files: self.registry_ca,
            plain_http: self.registry_plain_http,
            timeout: Duration::from_secs(self.registry_timeout),
            cache_dir,
        }
    }
}
