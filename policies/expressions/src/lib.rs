//! What the CEL and Rego engines share.

pub mod pattern;
pub mod reads;
