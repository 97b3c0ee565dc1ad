//! What the API server and its controllers do to objects, worked out without a cluster.

pub mod controllers;
pub mod conversion;
pub mod custom;
pub mod defaults;
pub mod kinds;
pub mod limit_range;
pub mod lists;
pub mod release;
pub mod schema;
pub mod secret;
pub mod server;
pub mod workloads;
