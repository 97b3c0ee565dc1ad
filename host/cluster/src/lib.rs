//! Usher's one Kubernetes client.
//!
//! A [`Cluster`] is a connection. It lists kinds, answers lookups directly, and
//! gives an [`ObjectApi`] to read and write one object. One watcher feeds
//! [`Watches`] (a stream of events), a [`Store`] (objects kept current) and
//! [`Caches`] (the stores that answer a server's lookups).
//!
//! Every object that is listed, watched or looked up passes through `reduce`, so a
//! Secret's values are never kept. No error quotes a response that could hold them.

mod access;
mod api;
mod backoff;
mod caches;
mod cluster;
mod connect;
mod discovery;
mod error;
mod events;
mod items;
mod json;
mod keyed;
mod list;
mod lookups;
mod object;
mod pull_secrets;
mod rate_limit;
mod resource;
mod store;
mod watcher;
mod whole;

pub use backoff::Backoff;
pub use caches::Caches;
pub use cluster::Cluster;
pub use connect::ConnectError;
pub use discovery::{Discovery, Served, Subresource};
pub use error::{ApiError, ListError};
pub use events::{WatchEvent, Watches};
pub use list::Retries;
pub use object::ObjectApi;
pub use resource::{ObjectName, Resource};
pub use store::Store;
pub use whole::{ReadError, WholeObjects};
