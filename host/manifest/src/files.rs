//! From command-line paths to the files they name.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::Problem;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Something to read.
pub enum Entry {
    Stdin,
    /// A file that was asked for by name.
    Named(PathBuf),
    /// A file found in a folder, which need not be a manifest.
    Found(PathBuf),
    Unreadable(PathBuf, io::Error),
}

impl Entry {
    pub fn name(&self) -> String {
        match self {
            Self::Stdin => "-".to_owned(),
            Self::Named(path) | Self::Found(path) | Self::Unreadable(path, _) => {
                path.display().to_string()
            }
        }
    }

    pub fn load(self) -> Result<String, Problem> {
        match self {
            Self::Stdin => crate::load(io::stdin().lock()),
            Self::Named(path) | Self::Found(path) => crate::load(File::open(path)?),
            Self::Unreadable(_, error) => Err(error.into()),
        }
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The file itself, or a folder's manifests sorted by name.
pub fn expand(path: &Path) -> Vec<Entry> {
    let mut entries = Vec::new();
    if is_stdin(path) {
        entries.push(Entry::Stdin);
    } else if path.is_dir() {
        walk(path, &mut HashSet::new(), &mut entries);
    } else {
        entries.push(Entry::Named(path.to_owned()));
    }
    entries
}

fn walk(folder: &Path, seen: &mut HashSet<PathBuf>, entries: &mut Vec<Entry>) {
    let children = match children(folder, seen) {
        Ok(children) => children,
        Err(error) => return entries.push(Entry::Unreadable(folder.to_owned(), error)),
    };
    for path in children {
        // A broken link is reported. A pipe is left alone: reading it could block for ever.
        if path.is_dir() {
            walk(&path, seen, entries);
        } else if has_manifest_extension(&path) && (path.is_file() || !path.exists()) {
            entries.push(Entry::Found(path));
        }
    }
}

/// What a folder holds, hidden names aside. Nothing if a link led back to it.
fn children(folder: &Path, seen: &mut HashSet<PathBuf>) -> io::Result<Vec<PathBuf>> {
    let mut children = Vec::new();
    if seen.insert(folder.canonicalize()?) {
        for child in fs::read_dir(folder)? {
            let child = child?;
            if !child.file_name().as_encoded_bytes().starts_with(b".") {
                children.push(child.path());
            }
        }
    }
    children.sort();
    Ok(children)
}

pub fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}
