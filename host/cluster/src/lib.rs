//! Answers policies' lookups: [`Cluster`] straight from
//! the API server, and [`Caches`] from watches.
//!
//! Every object that a lookup can see passes through `reduce` on its way in, so
//! a Secret's values are never kept, and no error of this crate quotes a response.

mod access;
mod api;
mod caches;
mod changes;
mod cluster;
mod discovery;
mod feed;
mod items;
mod list;
mod rate_limit;
mod served;
mod watch;
mod whole;

pub use api::ApiError;
pub use caches::Caches;
pub use changes::{Change, Changes};
pub use cluster::{Cluster, ConnectError};
pub use feed::Feed;
pub use list::ListError;
pub use served::{Discovery, Served, Subresource};
pub use whole::{ReadError, WholeObjects};
