//! Compiled code on disk. A fault here costs a compilation, never a result.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Entries that have not been read for this long are deleted.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// Beyond this many bytes, the entries that were read longest ago are deleted.
const MAX_BYTES: u64 = 512 << 20;
const EXTENSION: &str = "compiled";

type Checksum = [u8; 32];

/// A file holds a checksum, the length of a note, the note, and the code. The
/// checksum also covers the key, so an entry under the wrong name is corrupt.
pub(crate) struct Cache {
    directory: Option<PathBuf>,
    engine: Engine,
    /// Has taken in everything that compiled code depends on but its source.
    salt: Sha256,
}

pub(crate) struct Key(Checksum);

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
        let mut salt = Salt(Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")));
        engine.precompile_compatibility_hash().hash(&mut salt);
        Self {
            directory,
            engine: engine.clone(),
            salt: salt.0,
        }
    }

    pub fn key(&self, parts: &[&[u8]]) -> Key {
        let mut hasher = self.salt.clone();
        for part in parts {
            hasher.update(part.len().to_le_bytes());
            hasher.update(part);
        }
        Key(hasher.finalize().into())
    }

    fn path(&self, key: &Key) -> Option<PathBuf> {
        let name = hex(&key.0);
        Some(
            self.directory
                .as_ref()?
                .join(name)
                .with_extension(EXTENSION),
        )
    }

    /// The code and its note, if there is a sound entry.
    pub fn get(&self, key: &Key) -> Option<(Component, Vec<u8>)> {
        let path = self.path(key)?;
        match self.read(key, &path) {
            Ok(entry) => return Some(entry),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => tracing::debug!(path = %path.display(), %error, "ignoring a cache entry"),
        }
        None
    }

    #[allow(unsafe_code)]
    fn read(&self, key: &Key, path: &Path) -> io::Result<(Component, Vec<u8>)> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if !is_private(&metadata) {
            return Err(io::Error::other("another user could have written it"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let (note, code) = split(key, &bytes).ok_or_else(|| io::Error::other("it is corrupt"))?;
        // SAFETY: wasmtime runs these bytes as native code, so they must be its own
        // output. The file is one that only this user can write, and the checksum
        // over this private copy shows that it is whole. wasmtime itself refuses
        // output of another version or configuration.
        let component = unsafe { Component::deserialize(&self.engine, code) };
        let age = metadata.modified()?.elapsed().unwrap_or_default();
        if age > Duration::from_secs(24 * 3600) {
            // On a read-only cache this fails, and nothing is deleted either.
            file.set_modified(SystemTime::now()).ok();
        }
        Ok((component.map_err(io::Error::other)?, note.to_vec()))
    }

    pub fn put(&self, key: &Key, component: &Component, note: &[u8]) {
        if let Err(error) = self.write(key, component, note) {
            tracing::debug!(%error, "cannot write to the compile cache");
        }
    }

    fn write(&self, key: &Key, component: &Component, note: &[u8]) -> io::Result<()> {
        let (Some(directory), Some(path)) = (&self.directory, self.path(key)) else {
            return Ok(());
        };
        let code = component.serialize().map_err(io::Error::other)?;
        let body = [&(note.len() as u64).to_le_bytes(), note, &code].concat();
        fs::create_dir_all(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(&checksum(key, &body))?;
        file.write_all(&body)?;
        file.persist(path)?;
        evict(directory)
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn checksum(key: &Key, body: &[u8]) -> Checksum {
    Sha256::new_with_prefix(key.0)
        .chain_update(body)
        .finalize()
        .into()
}

fn split<'a>(key: &Key, bytes: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let (stored, body) = bytes.split_first_chunk()?;
    let (length, rest) = body.split_first_chunk()?;
    let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
    rest.split_at_checked(length)
        .filter(|_| *stored == checksum(key, body))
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
        if let (Some(EXTENSION), Ok(metadata)) =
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
