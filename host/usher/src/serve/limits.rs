//! How much the server takes on. The defaults suit a container of 256 MiB.

use std::time::Duration;

use clap::value_parser;
use usher_pipeline::{ByteSize, Timeout};

#[derive(clap::Args)]
pub struct LimitOptions {
    /// Open connections to the webhook; at the limit the quietest makes way
    #[arg(long, value_name = "N", default_value_t = 768, value_parser = value_parser!(u16).range(1..))]
    max_connections: u16,

    /// Requests being judged or waiting for a policy; more are answered with 429
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = value_parser!(u16).range(1..))]
    max_requests: u16,

    /// Memory for requests in flight, policies at work and compiling; requests beyond it are answered with 429
    #[arg(long, value_name = "SIZE", default_value = "96Mi", value_parser = parse::<ByteSize>)]
    max_inflight_bytes: ByteSize,

    /// The time a client has for each of: a handshake, headers, a body, reading a reply
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse::<Timeout>)]
    client_timeout: Timeout,

    /// Close a connection that has had no request for this long; keep it above the API server's 90
    #[arg(long, value_name = "SECONDS", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    idle_timeout: u32,
}

fn parse<T: TryFrom<String, Error = String>>(text: &str) -> Result<T, String> {
    text.to_owned().try_into()
}

impl LimitOptions {
    pub fn for_server(&self, annotate: bool) -> usher_server::Options {
        usher_server::Options {
            connections: self.max_connections.into(),
            requests: self.max_requests.into(),
            bytes: self.max_inflight_bytes.0 as usize,
            client_timeout: self.client_timeout.0,
            idle_timeout: Duration::from_secs(self.idle_timeout.into()),
            annotate,
        }
    }
}
