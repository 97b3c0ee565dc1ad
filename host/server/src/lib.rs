//! Usher's TLS webhook and its plain-HTTP probes and metrics.

mod activity;
mod admin;
mod audit;
mod body;
mod budget;
mod canary;
mod connections;
mod deadline;
mod handle;
mod listener;
mod metrics;
mod options;
mod own_objects;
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

pub use canary::{CANARY_ANSWER, CANARY_NAME};
pub use handle::Handle;
pub use options::Options;
pub use own_objects::{Applied, Judgement, OWN_OBJECTS_PATH, ObjectCheck};
pub use readiness::{Readiness, Unready};
pub use reloads::ReloadMetrics;
pub use server::{Server, StartError};
pub use tls::{Identity, TlsError};
