//! `--write`: puts the policies' changes into the files that were checked.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use serde_json::Value;

use super::report::{Checked, Level, Note, Place, Report};

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Edit(#[from] usher_manifest::EditError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is read-only, or not a regular file")]
    NotWritable,
    #[error("it changed while it was being checked")]
    Changed,
}

/// Rewrites each file that has changes, and notes what became of it.
pub fn files(report: &mut Report) {
    for results in report
        .results
        .chunk_by(|a, b| a.source.file == b.source.file)
    {
        let file = &results[0].source.file;
        let (level, message) = match rewrite(Path::new(&**file), results) {
            Ok(false) => continue,
            Ok(true) => (Level::Note, "written".to_owned()),
            Err(refusal) => (Level::Error, format!("left untouched: {refusal}")),
        };
        report
            .notes
            .push(Note::new(level, Place::whole(file), message));
    }
}

/// Whether the file had anything to change.
fn rewrite(path: &Path, results: &[Checked]) -> Result<bool, Refusal> {
    let changed = results.iter().filter(|result| !result.patch.is_empty());
    let wanted: HashMap<u32, Value> = changed
        .map(|result| {
            (
                result.span.start,
                result.reusable.as_ref().unwrap_or(&result.object).unpack(),
            )
        })
        .collect();
    if wanted.is_empty() {
        return Ok(false);
    }
    // An AdmissionReview's object starts inside its document, so it is left alone.
    let text = &*results[0].text;
    let edited =
        usher_manifest::rewrite(text, |document| wanted.get(&document.source.span().start))?;
    if edited == text {
        return Ok(false);
    }
    replace(path, text, &edited).map(|()| true)
}

/// Swaps the whole file at once, keeping its encoding, owner and mode, and any
/// symbolic link to it.
fn replace(path: &Path, checked: &str, edited: &str) -> Result<(), Refusal> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.permissions().readonly() {
        return Err(Refusal::NotWritable);
    }
    let path = path.canonicalize()?;
    let bytes = fs::read(&path)?;
    if bytes != usher_manifest::encode_like(checked, &bytes) {
        return Err(Refusal::Changed);
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(&usher_manifest::encode_like(edited, &bytes))?;
    // Only root may give a file away, and an editor would not keep the owner either.
    fchown(&file, Some(metadata.uid()), Some(metadata.gid())).ok();
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    file.persist(&path).map_err(io::Error::from)?;
    Ok(())
}
