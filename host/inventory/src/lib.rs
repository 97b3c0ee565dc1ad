//! What is running: workloads and their owners, from a cluster or a dump.

mod detail;
mod id;
mod owners;
mod rollout;
mod source;
mod summary;
mod tracker;

pub use detail::{Detail, DetailError, Image, LogSource, Pod, Service, Warning};
pub use id::{Id, InvalidId};
pub use owners::Owners;
pub use rollout::{Rollout, Stage};
pub use source::{Gap, Source};
pub use summary::{Inventory, Summary};
pub use tracker::{Event, EventType, Tracker};
