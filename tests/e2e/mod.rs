//! Usher on a real control plane.

mod carry_over;
mod chart;
mod creating;
pub mod fixtures;
mod harness;
mod lookups;
mod oracle;
mod pod_security;
mod resending;
mod services;
mod updating;
mod validators;
