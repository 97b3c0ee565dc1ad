//! Compiled code, and notes of what loading found, on disk.
//! A missing or corrupt entry is compiled again, so it never changes a result.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wasmtime::Engine;

use crate::artifact::Artifact;

/// Entries that have not been read for this long are deleted.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// Beyond this many bytes, the entries that were read longest ago are deleted.
const MAX_BYTES: u64 = 512 << 20;
/// Raise it when notes, or the way a snapshot is split, change.
const LAYOUT: u8 = 2;
/// File extensions. A note holds bytes that a guest chose, and must never pass for code.
const CODE: &str = "compiled";
const NOTE: &str = "configured";

/// Detects corruption only. The file's permissions are what keep other users out.
type Checksum = [u8; 4];

/// A file holds a checksum and the entry. The checksum also covers the file's
/// name, so an entry under the wrong one is corrupt.
pub(crate) struct Cache {
    directory: Option<PathBuf>,
    /// A hash of everything that compiled code depends on, other than its source.
    salt: Sha256,
}

/// A hash of what was compiled or configured, whichever engine did it.
#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct Key(pub [u8; 32]);

impl Key {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update(part.len().to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }
}

struct Salt(Sha256);

impl Hasher for Salt {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}

impl Cache {
    pub fn new(directory: Option<PathBuf>, engine: &Engine) -> Self {
        let mut salt =
            Salt(Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")).chain_update([LAYOUT]));
        engine.precompile_compatibility_hash().hash(&mut salt);
        Self {
            directory,
            salt: salt.0,
        }
    }

    fn file_name(&self, key: &Key, kind: &str) -> String {
        format!(
            "{}.{kind}",
            hex(&self.salt.clone().chain_update(key.0).finalize())
        )
    }

    #[allow(unsafe_code)]
    pub fn code(&self, key: &Key) -> Option<Artifact> {
        let bytes = self.get(key, CODE)?;
        // SAFETY: only `keep_code` writes such an entry. The file is one that only this
        // user can write, and the checksum over this private copy shows that it is whole.
        Some(unsafe { Artifact::from_bytes(bytes) })
    }

    pub fn keep_code(&self, key: &Key, code: &Artifact) {
        self.put(key, CODE, code.bytes());
    }

    pub fn note(&self, key: &Key) -> Option<Vec<u8>> {
        self.get(key, NOTE)
    }

    pub fn keep_note(&self, key: &Key, note: &[u8]) {
        self.put(key, NOTE, note);
    }

    fn get(&self, key: &Key, kind: &str) -> Option<Vec<u8>> {
        let (directory, name) = (self.directory.as_ref()?, self.file_name(key, kind));
        match read(directory, &name) {
            Ok(entry) => return Some(entry),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => tracing::debug!(name, %error, "ignoring a cache entry"),
        }
        None
    }

    fn put(&self, key: &Key, kind: &str, entry: &[u8]) {
        if let Some(directory) = &self.directory
            && let Err(error) = write(directory, &self.file_name(key, kind), entry)
        {
            tracing::debug!(%error, "cannot write to the compile cache");
        }
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn checksum(name: &str, entry: &[u8]) -> Checksum {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name.as_bytes());
    hasher.update(entry);
    hasher.finalize().to_le_bytes()
}

fn read(directory: &Path, name: &str) -> io::Result<Vec<u8>> {
    let mut file = File::open(directory.join(name))?;
    let metadata = file.metadata()?;
    if !is_private(&metadata) {
        return Err(io::Error::other("another user could have written it"));
    }
    let (mut stored, mut entry) = (Checksum::default(), Vec::new());
    file.read_exact(&mut stored)?;
    file.read_to_end(&mut entry)?;
    if stored != checksum(name, &entry) {
        return Err(io::Error::other("it is corrupt"));
    }
    if metadata.modified()?.elapsed().unwrap_or_default() > Duration::from_secs(24 * 3600) {
        // On a read-only cache this fails, and nothing is deleted either.
        file.set_modified(SystemTime::now()).ok();
    }
    Ok(entry)
}

fn write(directory: &Path, name: &str, entry: &[u8]) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(&checksum(name, entry))?;
    file.write_all(entry)?;
    file.persist(directory.join(name))?;
    evict(directory)
}

#[cfg(unix)]
fn is_private(metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    false
}

fn evict(directory: &Path) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory)?.flatten() {
        let path = entry.path();
        if let (Some(CODE | NOTE), Ok(metadata)) =
            (path.extension().and_then(|e| e.to_str()), entry.metadata())
        {
            entries.push((
                metadata.modified()?.elapsed().unwrap_or_default(),
                metadata.len(),
                path,
            ));
        }
    }
    entries.sort();
    let mut total = 0;
    for (age, size, path) in entries {
        total += size;
        if age > MAX_AGE || total > MAX_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
