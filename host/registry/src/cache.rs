//! What has been pulled, kept for when the registry is down. A cache that
//! cannot be read or written counts as empty.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Digest;
use crate::artifact::MAX_MODULE_BYTES;

const MAX_BYTES: u64 = 384 << 20;

pub(crate) struct Cache(Option<PathBuf>);

impl Cache {
    pub fn new(cache_dir: Option<&Path>) -> Self {
        Self(cache_dir.map(|folder| folder.join("oci")))
    }

    /// The bytes stored under this name. They are not verified, so the caller must do that.
    pub fn read(&self, name: &Digest) -> Option<Vec<u8>> {
        let file = File::open(self.0.as_ref()?.join(name.hex())).ok()?;
        // Eviction goes by modification time, so an entry that is read is touched.
        file.set_modified(SystemTime::now()).ok();
        let mut bytes = Vec::new();
        file.take(MAX_MODULE_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The content that has this digest.
    pub fn content(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.read(digest)
            .filter(|bytes| digest.check(bytes).is_ok())
    }

    pub fn write(&self, name: &Digest, bytes: &[u8]) {
        if let Some(folder) = &self.0
            && let Err(error) = store(folder, name.hex(), bytes)
        {
            tracing::warn!(folder = %folder.display(), %error, "cannot cache a pulled module");
        }
    }
}

fn store(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    // This may also create the parent folder, where compiled code is cached, which must be private.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    shrink(folder)
}

fn shrink(folder: &Path) -> io::Result<()> {
    let mut files: Vec<_> = (fs::read_dir(folder)?.flatten())
        .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
        .collect();
    files.sort_by_key(|(file, _)| file.modified().ok());
    let mut total: u64 = files.iter().map(|(file, _)| file.len()).sum();
    for (file, path) in files {
        if total > MAX_BYTES {
            total -= file.len();
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
