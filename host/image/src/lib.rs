//! Packs a program as an OCI image, with no container engine.
//!
//! The same program and libraries always give the same bytes: no time, owner
//! or order comes from the machine.

mod error;
mod files;
mod image;
mod program;
mod usher;

pub use error::Error;
pub use files::Files;
pub use image::Image;
pub use program::Program;
pub use usher::usher_image;
