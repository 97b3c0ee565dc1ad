//! Every integration test, in one binary.

mod e2e;
mod lookups;
pub mod support;
