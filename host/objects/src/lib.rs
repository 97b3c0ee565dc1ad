//! Objects held in memory: a [`Table`] of one kind, a [`Dump`] read from files,
//! and the [`State`] that answers lookups in place of a cluster.
//!
//! Every object that a lookup can see passes through [`reduce`] on its way in,
//! so a Secret's values never reach a policy.

mod dump;
mod packed;
mod reduce;
mod registries;
mod state;
mod table;

pub use dump::{Dump, DumpError, ReadDumpError};
pub use packed::Packed;
pub use reduce::reduce;
pub use registries::pull_secret;
pub use state::State;
pub use table::{Table, name_of};
