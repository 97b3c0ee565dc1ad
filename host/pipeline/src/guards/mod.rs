//! What the host promises whatever a policy does.

pub mod edits;
pub mod exempt;
pub mod existing;
mod places;
pub mod reads;
pub mod secrets;
pub mod update;
