//! `--state`, which may be a source tree as well as a dump.

use std::path::{Path, PathBuf};

use usher_dry_run::Level;
use usher_kubernetes::workloads::WorkloadTypes;
use usher_manifest::files::Entry;
use usher_objects::{Dump, ReadDumpError};

use super::{Args, chart, kustomization, walk};
use crate::style::escape;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(transparent)]
    Dump(#[from] ReadDumpError),
    #[error(transparent)]
    Glob(#[from] walk::BadGlob),
    #[error("cannot use --state: {}", escape(.0))]
    Tree(String),
}

fn is_tree(path: &Path) -> bool {
    let is_rendered = |entry: &Entry| {
        matches!(entry, Entry::Found(file)
            if kustomization::has_its_name(file) || file.ends_with(chart::FILE) && chart::is_one(file))
    };
    path.is_dir()
        && walk::folder(path, &walk::Excluded::default())
            .iter()
            .any(is_rendered)
}

/// Part of it would make objects seem absent, so any error stops the run.
pub fn read_state(
    paths: &[PathBuf],
    args: &Args,
    namespace: &str,
    workloads: &WorkloadTypes,
) -> Result<Dump, StateError> {
    let (trees, dumps): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|it| is_tree(it));
    let mut dump = Dump::read_all(&dumps, namespace, workloads)?;
    let mut notes = Vec::new();
    let rendered = super::read(&trees, args, namespace, &mut notes)?.inputs;
    if let Some(note) = notes.iter().find(|it| it.level == Level::Error) {
        return Err(StateError::Tree(format!(
            "{}: {}",
            note.source, note.message
        )));
    }
    for input in rendered {
        dump.insert(input.value.unpack());
    }
    Ok(dump)
}
