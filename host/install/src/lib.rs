//! Keeps Usher's certificate fresh and its webhooks registered.
//!
//! Replicas elect no leader. Each reads an object, works out what it should
//! hold, and writes it with its `resourceVersion`, so one write wins.

mod api;
mod bundle;
mod files;
mod keeper;
mod register;
mod secret;
mod trouble;

pub use files::{Files, FilesError};
pub use keeper::Keeper;
pub use secret::SecretSettings;
