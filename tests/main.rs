//! Every integration test, in one binary.

mod audit;
mod authoring;
mod check;
mod check_output;
mod configurable_validators;
mod decoding;
mod deploy;
mod differential;
mod distribution;
mod drift;
mod e2e;
mod host;
mod in_process;
mod install;
mod lookups;
mod manifest;
mod operate;
mod policy_cases;
mod properties;
mod python;
mod reload;
mod serve;
pub mod support;
mod testing;
mod validators;
mod workloads;
mod write;
