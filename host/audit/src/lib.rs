//! Runs policies over the objects that exist, and compares two sets of them.
//!
//! [`Objects`] are read once and fall into [`Family`]s, each a top owner with
//! all that it owns. A [`Judge`] turns a family into [`Row`]s, a [`Preview`]
//! into [`Difference`]s.

mod coverage;
mod exceptions;
mod judge;
mod lookups;
mod namespace;
mod objects;
mod parallel;
mod place;
mod preview;
mod rows;
mod workload;

pub use coverage::Coverage;
pub use exceptions::{ExceptionUse, exceptions_in};
pub use judge::Judge;
pub use lookups::lookups_in;
pub use namespace::{NamespaceAudit, audit_namespace};
pub use objects::{Family, ObjectRef, Objects};
pub use parallel::on_every_core;
pub use preview::{Difference, Effect, FieldDiff, Preview};
pub use rows::Row;
