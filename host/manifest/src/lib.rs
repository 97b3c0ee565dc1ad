//! Reads and writes Kubernetes manifests as kubectl does.

mod edit;
mod error;
pub mod files;
pub mod limits;
mod read;
mod scalar;
mod source_map;
mod write;

pub use edit::{EditError, rewrite};
pub use error::{Error, Problem};
pub use limits::MAX_DEPTH;
pub use read::{
    Document, DuplicateKey, decode, encode_like, json_tokens, load, parse, read, read_each,
    read_value,
};
pub use source_map::{Location, SourceMap, Span};
pub use write::to_yaml;
