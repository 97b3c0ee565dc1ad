//! Keeps Usher's certificate fresh and its webhooks registered.
//!
//! That needs no leader. Each replica reads an object, works out what it should
//! hold, and writes it with its `resourceVersion`, so one write wins.

mod bundle;
mod files;
mod installer;
pub(crate) mod register;
mod secret;

pub(crate) use bundle::decode;
pub use files::{Files, FilesError};
pub use installer::Installer;
pub use secret::SecretSettings;
