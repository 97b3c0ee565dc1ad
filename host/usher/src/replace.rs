//! Replaces a user's file without ever leaving it half written.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

/// Why a file was left untouched.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Edit(#[from] usher_manifest::EditError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is read-only, or not a regular file")]
    NotWritable,
    #[error("it changed while it was being checked")]
    Changed,
    #[error("a workload in it has no container or no image, so it may be a patch")]
    MayBeAPatch,
}

/// Swaps the whole file at once, keeping its encoding, owner and mode, and any
/// symbolic link to it.
pub fn replace(path: &Path, checked: &str, edited: &str) -> Result<(), Refusal> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.permissions().readonly() {
        return Err(Refusal::NotWritable);
    }
    let path = path.canonicalize()?;
    let bytes = fs::read(&path)?;
    if bytes != usher_manifest::encode_like(checked, &bytes) {
        return Err(Refusal::Changed);
    }
    let _uninterrupted = crate::scratch::uninterrupted()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(&usher_manifest::encode_like(edited, &bytes))?;
    // Only root may give a file away, and an editor would not keep the owner either.
    fchown(&file, Some(metadata.uid()), Some(metadata.gid())).ok();
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    file.persist(&path).map_err(io::Error::from)?;
    Ok(())
}
