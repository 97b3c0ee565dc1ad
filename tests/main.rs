//! Every integration test, in one binary.

mod e2e;
mod lookups;
mod manifest;
pub mod support;
