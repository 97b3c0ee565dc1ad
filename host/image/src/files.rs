//! Tar archives that depend only on their files' names and contents.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use tar::{Builder, EntryType, Header};

enum Entry {
    Folder,
    File { mode: u32, bytes: Vec<u8> },
}

/// A tree of files, all owned by root and dated 1970.
#[derive(Default)]
pub struct Files(BTreeMap<PathBuf, Entry>);

impl Files {
    /// Adds a file that anyone may read.
    pub fn add(&mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.insert(path.as_ref(), 0o644, bytes.into());
    }

    /// Adds a file that anyone may run.
    pub fn add_executable(&mut self, path: impl AsRef<Path>, bytes: Vec<u8>) {
        self.insert(path.as_ref(), 0o755, bytes);
    }

    fn insert(&mut self, path: &Path, mode: u32, bytes: Vec<u8>) {
        let path = path.strip_prefix("/").unwrap_or(path);
        for folder in path.ancestors().skip(1) {
            if !folder.as_os_str().is_empty() {
                self.0.insert(folder.to_owned(), Entry::Folder);
            }
        }
        self.0.insert(path.to_owned(), Entry::File { mode, bytes });
    }

    /// The archive, sorted by name.
    pub(crate) fn tar(&self) -> io::Result<Vec<u8>> {
        let mut archive = Builder::new(Vec::new());
        for (path, entry) in &self.0 {
            let (kind, mode, bytes) = match entry {
                Entry::Folder => (EntryType::Directory, 0o755, [].as_slice()),
                Entry::File { mode, bytes } => (EntryType::Regular, *mode, bytes.as_slice()),
            };
            let mut header = Header::new_ustar();
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_size(bytes.len() as u64);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            archive.append_data(&mut header, path, bytes)?;
        }
        archive.into_inner()
    }
}
