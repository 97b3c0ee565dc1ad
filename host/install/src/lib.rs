//! Keeps Usher's certificate fresh and its webhooks registered.
//!
//! That needs no leader. Each replica reads an object, works out what it should
//! hold, and writes it with its `resourceVersion`, so one write wins. A
//! [`Leader`] is for the work that would be wasteful to do twice.

mod api;
mod bundle;
mod files;
mod keeper;
mod leader;
mod register;
mod secret;
mod trouble;

pub use api::{ApiError, Remote};
pub use files::{Files, FilesError};
pub use keeper::Keeper;
pub use leader::Leader;
pub use secret::SecretSettings;
