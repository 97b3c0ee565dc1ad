//! Reads the manifests that a command line names.

use std::path::PathBuf;

use usher_dry_run::{Input, Level, Note, Place};
use usher_manifest::files::{self, Entry};

/// Reads every path. What cannot be read becomes a note, and the rest goes on.
pub fn read(paths: &[PathBuf], notes: &mut Vec<Note>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        let entries = files::expand(path);
        if entries.is_empty() {
            let folder = Place::whole(&path.display().to_string().into());
            notes.push(Note::new(
                Level::Note,
                folder,
                "holds no .yaml, .yml or .json files",
            ));
        }
        inputs.extend(
            entries
                .into_iter()
                .flat_map(|entry| read_entry(entry, notes)),
        );
    }
    inputs
}

pub fn read_entry(entry: Entry, notes: &mut Vec<Note>) -> Vec<Input> {
    let (file, in_folder) = (entry.name().into(), matches!(entry, Entry::Found(_)));
    match entry.load() {
        Ok(text) => usher_dry_run::read(file, text.into(), in_folder, notes),
        Err(problem) => {
            notes.push(Note::new(Level::Error, Place::whole(&file), problem));
            Vec::new()
        }
    }
}

/// Refuses a command line that names standard input twice.
pub fn stdin_once<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<(), &'static str> {
    match paths.filter(|path| files::is_stdin(path)).count() {
        0 | 1 => Ok(()),
        _ => Err("standard input can be read only once"),
    }
}
