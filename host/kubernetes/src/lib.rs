//! What the API server and its controllers do to objects, worked out without a cluster.

pub mod controllers;
pub mod conversion;
pub mod defaults;
pub mod kinds;
pub mod lists;
pub mod schema;
pub mod server;
pub mod workloads;
