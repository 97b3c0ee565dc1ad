//! Every integration test, in one binary.

mod e2e;
pub mod support;
