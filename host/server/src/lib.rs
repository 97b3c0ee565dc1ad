//! Usher's TLS webhook and its plain-HTTP probes and metrics.

mod activity;
mod admin;
mod audit;
mod body;
mod budget;
mod connections;
mod deadline;
mod handle;
mod listener;
mod metrics;
mod options;
mod readiness;
mod record;
mod rejection;
mod reloads;
mod reply;
mod series;
mod server;
mod tls;
mod warnings;
mod webhook;

pub use handle::Handle;
pub use options::Options;
pub use readiness::{Readiness, Unready};
pub use reloads::ReloadMetrics;
pub use server::{Server, StartError};
pub use tls::{Identity, TlsError};
