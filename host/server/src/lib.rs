//! Usher's TLS webhook and its plain-HTTP probes and metrics.

mod admin;
mod body;
mod deadline;
mod handle;
mod listener;
mod metrics;
mod record;
mod rejection;
mod reply;
mod server;
mod tls;
mod webhook;

pub use handle::Handle;
pub use server::{Server, StartError};
pub use tls::{Identity, TlsError};
