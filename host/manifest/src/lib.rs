//! Reads and writes Kubernetes manifests as kubectl and the API server do.

pub mod defaults;
mod edit;
mod error;
pub mod limits;
mod read;
mod scalar;
pub mod schema;
pub mod server;
mod source_map;
mod write;

pub use edit::{EditError, rewrite};
pub use error::{Error, Problem};
pub use read::{Document, DuplicateKey, decode, encode_like, load, parse, read, read_each};
pub use source_map::{Location, SourceMap, Span};
pub use write::to_yaml;
