//! Keeps a Service for each workload that has the annotation `usher.dev/service`.
//!
//! Watches say where something may be out of step. They can lag, so each write
//! is decided again on objects fresh from the API server.

mod controller;
mod plan;
mod ports;
mod reconcile;
mod workload;

pub use controller::Controller;

/// The types of Service that a workload can ask for.
pub const TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];
