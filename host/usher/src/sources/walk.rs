//! The files of a folder, less what is hidden, ignored by Git or excluded.

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use usher_manifest::files::{Entry, has_manifest_extension};

use super::kustomization;

#[derive(Debug, thiserror::Error)]
#[error("--exclude: {0}")]
pub struct BadGlob(#[from] ignore::Error);

#[derive(Clone)]
pub struct Excluded {
    globs: Gitignore,
    /// Those that start with `..` or the working folder, for whole paths.
    whole: Gitignore,
}

impl Default for Excluded {
    fn default() -> Self {
        Self {
            globs: Gitignore::empty(),
            whole: Gitignore::empty(),
        }
    }
}

/// From the root, without the first `/` or any `..`.
fn whole_path(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_default().components() {
        match part {
            Component::Normal(name) => whole.push(name),
            Component::ParentDir => drop(whole.pop()),
            _ => {}
        }
    }
    whole
}

impl Excluded {
    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    pub fn new(all: &[String]) -> Result<Self, BadGlob> {
        let [mut globs, mut whole] = ["", ""].map(GitignoreBuilder::new);
        globs.allow_unclosed_class(false);
        let here = Path::new("/").join(whole_path(".".as_ref()));
        for glob in all {
            globs.add_line(None, glob.strip_prefix("./").unwrap_or(glob))?;
            let is_below_here = Path::new(glob)
                .parent()
                .is_some_and(|it| it.starts_with(&here));
            if is_below_here || glob.starts_with("../") {
                whole.add_line(None, &format!("/{}", whole_path(glob.as_ref()).display()))?;
            }
        }
        Ok(Self {
            globs: globs.build()?,
            whole: whole.build()?,
        })
    }

    /// A glob may start where the command runs, or at the `root` that it was given.
    pub fn has(&self, path: &Path, root: &Path, is_folder: bool) -> bool {
        let is_whole = || {
            self.whole
                .matched_path_or_any_parents(whole_path(path), is_folder)
                .is_ignore()
        };
        !self.whole.is_empty() && is_whole()
            || [Some(path), path.strip_prefix(root).ok()]
                .into_iter()
                .flatten()
                .any(|path| {
                    let plain = PathBuf::from_iter(
                        path.components()
                            .filter(|it| matches!(it, Component::Normal(_))),
                    );
                    !plain.as_os_str().is_empty()
                        && self
                            .globs
                            .matched_path_or_any_parents(plain, is_folder)
                            .is_ignore()
                })
    }
}

/// Sorted by name. Links come last, so that a file is first met under the path that Git tracks.
pub fn folder(root: &Path, excluded: &Excluded) -> Vec<Entry> {
    // Outside a repository, a .gitignore above the folder is not about it.
    let is_in_repository = root
        .canonicalize()
        .is_ok_and(|it| it.ancestors().any(|it| it.join(".git").exists()));
    let (excluded, own_root, seen) = (
        excluded.clone(),
        root.to_owned(),
        Mutex::new(HashSet::new()),
    );
    let is_wanted = move |entry: &ignore::DirEntry| {
        let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
        let is_new = || {
            seen.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(entry.path().canonicalize().ok())
        };
        !excluded.has(entry.path(), &own_root, is_folder)
            && (!is_folder || is_new() || !is_linked(entry.path(), &own_root))
    };
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false)
        .hidden(true)
        .git_ignore(true)
        .require_git(is_in_repository)
        .parents(is_in_repository);
    walk.follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(is_wanted);
    let is_read = |path: &Path| has_manifest_extension(path) || kustomization::has_its_name(path);
    let entries = walk.build().filter_map(|entry| match entry {
        // A pipe is left alone: reading it could block for ever.
        Ok(it) => {
            (it.file_type()?.is_file() && is_read(it.path())).then(|| Entry::Found(it.into_path()))
        }
        Err(error) => {
            let path = path_of(&error)?;
            let cause = error
                .io_error()
                .map_or(io::ErrorKind::Other, io::Error::kind);
            (path.is_dir() || is_read(path)).then(|| {
                match path.metadata().and_then(|_| path.read_dir()) {
                    Err(own) => Entry::Unreadable(path.to_owned(), own),
                    Ok(_) => Entry::Unreadable(path.to_owned(), cause.into()),
                }
            })
        }
    });
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_cached_key(|it| is_linked(it.name().as_ref(), root));
    entries
}

/// Whether there is a link on the way from the root.
fn is_linked(path: &Path, root: &Path) -> bool {
    path.ancestors()
        .take_while(|it| *it != root)
        .any(Path::is_symlink)
}

/// None for a link that leads back to a folder that is being read.
fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}
