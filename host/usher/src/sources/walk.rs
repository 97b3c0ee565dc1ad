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
pub struct Excluded(Gitignore);

impl Default for Excluded {
    fn default() -> Self {
        Self(Gitignore::empty())
    }
}

impl Excluded {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn new(globs: &[String]) -> Result<Self, BadGlob> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        for glob in globs {
            // Paths are matched without their `..`, and may be relative where the glob is not.
            let from_here = Path::new(glob)
                .strip_prefix(&here)
                .ok()
                .and_then(Path::to_str);
            let from_above = glob
                .strip_prefix("../")
                .map(|it| it.trim_start_matches("../"));
            builder.add_line(None, glob.strip_prefix("./").unwrap_or(glob))?;
            if let Some(rest) = from_here.or(from_above) {
                builder.add_line(None, &format!("/{rest}"))?;
            }
        }
        Ok(Self(builder.build()?))
    }

    /// A glob may start where the command runs, or at the `root` that it was given.
    pub fn has(&self, path: &Path, root: &Path, is_folder: bool) -> bool {
        [Some(path), path.strip_prefix(root).ok()]
            .into_iter()
            .flatten()
            .any(|path| {
                let plain = PathBuf::from_iter(
                    path.components()
                        .filter(|it| matches!(it, Component::Normal(_))),
                );
                !plain.as_os_str().is_empty()
                    && self
                        .0
                        .matched_path_or_any_parents(plain, is_folder)
                        .is_ignore()
            })
    }
}

/// Sorted by name.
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
    without_links_to_others(entries.collect(), root)
}

/// Whether there is a link on the way from the root.
fn is_linked(path: &Path, root: &Path) -> bool {
    path.ancestors()
        .take_while(|it| *it != root)
        .any(Path::is_symlink)
}

/// Keeps a file under the path that Git tracks. A link to a kustomization is another one, in its own folder.
fn without_links_to_others(mut entries: Vec<Entry>, root: &Path) -> Vec<Entry> {
    let real = |path: &Path| match kustomization::has_its_name(path) {
        true => Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)),
        false => path.canonicalize().ok(),
    };
    let is_link = |entry: &Entry| matches!(entry, Entry::Found(path) if is_linked(path, root));
    if entries.iter().any(is_link) {
        let of = |entry: &Entry| real(entry.name().as_ref());
        let own = HashSet::<_>::from_iter(entries.iter().filter(|it| !is_link(it)).filter_map(of));
        entries.retain(|it| !is_link(it) || of(it).is_none_or(|real| !own.contains(&real)));
    }
    entries
}

/// None for a link that leads back to a folder that is being read.
fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}
