//! Errors of packing.

use std::io;
use std::path::PathBuf;

/// Why there is no image.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error(
        "{0} is not a Linux program for amd64 or arm64; build on one of those, or use deploy/Dockerfile"
    )]
    NotLinux(PathBuf),
    #[error("cannot list the libraries of {0}: {1}")]
    Libraries(PathBuf, String),
    #[error(
        "{0} is older than glibc 2.34, so host names would not resolve in the image; \
         build on a newer system, or use deploy/Dockerfile"
    )]
    OldGlibc(PathBuf),
    #[error("cannot pack the image: {0}")]
    Pack(#[from] io::Error),
}
