//! Reads and writes Kubernetes manifests as kubectl and the API server do.

pub mod defaults;
mod error;
pub mod limits;
mod read;
mod scalar;
mod source_map;
mod write;

pub use error::{Error, Problem};
pub use read::{Document, DuplicateKey, decode, load, parse, read};
pub use source_map::{Location, SourceMap, Span};
pub use write::to_yaml;
