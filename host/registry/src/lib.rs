//! Pushes, pulls and verifies modules in OCI registries, and resolves and verifies container images.
//!
//! Every call blocks and is bounded in time. Neither a registry nor the cache
//! is trusted: what comes from them is checked against its digest, and against
//! the key if there is one.

mod artifact;
mod auth;
mod cache;
mod credentials;
mod error;
mod flags;
pub mod image;
mod key;
mod options;
mod pull;
mod push;
mod reference;
mod repository;
mod session;
mod signature;
mod tls;

pub use artifact::{Artifact, Blob};
pub use credentials::Login;
pub use error::Error;
pub use flags::Flags;
pub use key::PublicKey;
pub use options::Options;
pub use pull::{Pulled, pull};
pub use push::{Component, push, push_artifact};
pub use reference::{Digest, Reference, SCHEME};
