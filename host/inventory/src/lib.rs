//! What is running: workloads and their owners, from a cluster or a dump.

mod dump;
mod id;
mod owners;
mod source;

pub use dump::{Dump, DumpError};
pub use id::{Id, InvalidId, pattern, workload_kind};
pub use owners::Owners;
pub use source::{Gap, Source};
