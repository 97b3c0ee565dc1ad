//! Keeps a server's policies in step with files and Policy objects.

mod crd;
pub mod status;

pub use crd::crd;
