//! Every integration test, in one binary.

mod check;
mod e2e;
mod lookups;
mod manifest;
mod serve;
pub mod support;
