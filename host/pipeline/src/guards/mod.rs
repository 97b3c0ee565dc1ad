//! What the host promises whatever a policy does.

pub mod edits;
pub mod exempt;
pub mod existing;
pub mod lineage;
pub mod secrets;
pub mod update;
