//! Decoding as kube-apiserver does it: what it refuses, and what is left
//! of an object once it has been through the server's Go types.

mod fields;
mod inspect;
mod merge;
mod normalise;
pub(crate) mod quantity;
mod scalar;
mod table;
mod versions;

pub use fields::{NoSuchField, Schema};
pub use inspect::{Fault, FaultKind, closest, inspect};
pub use merge::{MergeError, apply_configuration};
pub use normalise::normalise;
pub use table::kinds;
pub use versions::removed_in;

#[cfg(test)]
mod tests;
