//! `--write`: puts the policies' changes into the files that were checked.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::replace::{Refusal, replace};
use usher_dry_run::{Checked, Finding, Level, Note, Place, Report};

/// Rewrites each file that has changes, and notes what became of it.
pub fn files(report: &mut Report) {
    for results in report
        .results
        .chunk_by(|a, b| a.source.file == b.source.file && a.rendered_by == b.rendered_by)
        .filter(|it| it[0].rendered_by.is_none())
    {
        let file = &results[0].source.file;
        let outcome = match results.iter().any(may_be_a_patch) {
            true => Err(Refusal::MayBeAPatch),
            false => rewrite(Path::new(&**file), results),
        };
        let (level, message) = match outcome {
            Ok(false) => continue,
            Ok(true) => (Level::Note, "written".to_owned()),
            Err(refusal) => (Level::Error, format!("left untouched: {refusal}")),
        };
        report
            .notes
            .push(Note::new(level, Place::whole(file), message));
    }
}

/// A Kustomize patch that was named alone, or that no kustomization was seen to use, lacks these.
fn may_be_a_patch(result: &Checked) -> bool {
    let lacks_a_part = |it: &Finding| {
        &*it.said.policy == "workload-spec" && matches!(&*it.said.rule, "containers" | "image")
    };
    !result.patch.is_empty() && result.findings.iter().any(lacks_a_part)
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
