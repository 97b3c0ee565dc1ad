//! `--write`: puts the policies' changes into the files that were checked.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::replace::{Refusal, replace};
use usher_dry_run::{Checked, Level, Note, Place, Report};

/// Rewrites each file that has changes, and notes what became of it.
pub fn files(report: &mut Report) {
    for results in report
        .results
        .chunk_by(|a, b| a.source.file == b.source.file && a.rendered_by == b.rendered_by)
        .filter(|it| it[0].rendered_by.is_none())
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
