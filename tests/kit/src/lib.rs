//! Helpers for Usher's integration tests and benchmark.
//!
//! Everything blocks, is bounded in time, and panics with the evidence when it
//! fails. The `try_` methods return the failure instead.
//!
//! | To | Use |
//! |---|---|
//! | run the binary | [`Usher::run`], [`Usher::command`] |
//! | start the webhook and send it reviews | [`Usher::serve`], [`Server::mutate`], [`review`] |
//! | speak HTTP/1.1 or HTTP/2 to it | [`Client`] |
//! | use a real API server | [`ControlPlane::shared`] |
//! | make it fail, or reach it through a proxy | [`FaultProxy`], [`Tunnel`] |
//! | install the chart and run its replicas | [`Release`], [`AuditLog`] |
//! | see what it sends to webhooks | [`Recorder`] |
//! | push to a real registry, and sign | [`Registry`], [`Cosign`] |
//! | wait for something | [`eventually`] |
//! | find test data | [`corpus`], [`repository`], [`Scratch`] |

mod audit_log;
mod certificate;
mod chart;
mod client;
mod command;
mod connection;
mod control_plane;
mod cosign;
mod daemon;
mod fault_proxy;
mod guests;
mod listen;
mod memory;
mod port;
mod prerequisites;
mod recorder;
mod registry;
pub mod review;
mod scratch;
mod server;
mod tunnel;
mod usher;
mod wait;

pub use audit_log::AuditLog;
pub use certificate::Certificate;
pub use chart::{Release, Replica, chart};
pub use client::Client;
pub use command::{Command, Output};
pub use connection::{Connection, Endpoint, Protocol, Response};
pub use control_plane::{
    ControlPlane, ControlPlaneBuilder, Namespace, Registration, Webhook, collection_path,
};
pub use cosign::Cosign;
pub use daemon::Daemon;
pub use fault_proxy::{Fault, FaultProxy};
pub use guests::guest;
pub use memory::{Memory, memory};
pub use port::Port;
pub use prerequisites::{corpus, program, repository, skip};
pub use recorder::{Recorder, Recording};
pub use registry::Registry;
pub use review::Answer;
pub use rustix::process::Signal;
pub use scratch::Scratch;
pub use server::{Server, ServerBuilder, metric};
pub use tunnel::Tunnel;
pub use usher::Usher;
pub use wait::{PATIENCE, eventually, eventually_ok};
