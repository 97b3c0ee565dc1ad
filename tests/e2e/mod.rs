//! Usher on a real control plane.

mod harness;
