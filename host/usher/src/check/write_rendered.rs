//! `--write` for kustomizations and charts. A base is edited only if every overlay
//! then renders to what the webhook would have made. Otherwise a note says what to add.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use usher_contract::pointer;
use usher_dry_run::{Checked, Level, Note, Place, Report, Source, carry_back};

use crate::replace::replace;
use crate::sources::{Overlay, Sources};

/// A base file, and the text that it would get.
struct Edit {
    path: PathBuf,
    before: Arc<str>,
    after: String,
}

/// A file's text, and what each document should become, by its offset.
type Wanted = (Arc<str>, HashMap<u32, Value>);

/// By the file's name.
type Edits = BTreeMap<Arc<str>, Edit>;

pub fn files(report: &mut Report, sources: &Sources) {
    let rendered = Vec::from_iter(report.results.iter().filter(|it| it.rendered_by.is_some()));
    let mut edits = match sources.lacks_overlays {
        true => Edits::new(),
        false => propose(&rendered, sources),
    };
    // Without one edit, another may no longer have its effect.
    loop {
        let before = edits.len();
        for results in rendered.chunk_by(|a, b| a.rendered_by == b.rendered_by) {
            if let Some(overlay) = sources
                .overlays
                .iter()
                .find(|it| Some(&it.name) == results[0].rendered_by.as_ref())
            {
                keep_faithful(&mut edits, overlay, results);
            }
        }
        if edits.len() == before {
            break;
        }
    }
    let unwritten = rendered
        .iter()
        .filter(|it| it.written.unpack() != wanted(it) && !edits.contains_key(&it.source.file));
    let mut notes = Vec::from_iter(unwritten.map(|it| advice(it)));
    for (file, edit) in &edits {
        notes.push(match replace(&edit.path, &edit.before, &edit.after) {
            Ok(()) => Note::new(Level::Note, Place::whole(file), "written"),
            Err(refusal) => Note::new(
                Level::Error,
                Place::whole(file),
                format!("left untouched: {refusal}"),
            ),
        });
    }
    report.notes.extend(notes);
}

fn wanted(result: &Checked) -> Value {
    result.reusable.as_ref().unwrap_or(&result.object).unpack()
}

/// Each base as the first overlay that changes it would have it.
fn propose(rendered: &[&Checked], sources: &Sources) -> Edits {
    let mut files = BTreeMap::<_, Wanted>::new();
    for result in rendered.iter().filter(|it| !it.patch.is_empty()) {
        if let Some(Source::Kustomize {
            base: Some(base), ..
        }) = result.rendering.as_ref().map(|it| &it.source)
        {
            let mut document = base.value.unpack();
            carry_back("", &result.written.unpack(), &wanted(result), &mut document);
            let (_, documents) = files
                .entry(result.source.file.clone())
                .or_insert_with(|| (result.text.clone(), HashMap::new()));
            documents.entry(result.span.start).or_insert(document);
        }
    }
    let edit = |(name, (before, documents)): (Arc<str>, Wanted)| {
        // A base outside the paths that were given may serve overlays that were not.
        let path = Path::new(&*name)
            .canonicalize()
            .ok()
            .filter(|it| sources.names.is_seen_whole(it))?;
        let after =
            usher_manifest::rewrite(&before, |it| documents.get(&it.source.span().start)).ok()?;
        (after != *before).then_some((
            name,
            Edit {
                path,
                before,
                after,
            },
        ))
    };
    files.into_iter().filter_map(edit).collect()
}

/// Drops the edits with which this overlay renders to something else than is wanted.
fn keep_faithful(edits: &mut Edits, overlay: &Overlay, results: &[&Checked]) {
    let texts = HashMap::from_iter(
        edits
            .values()
            .filter(|it| overlay.uses(&it.path))
            .map(|it| (&*it.path, &*it.after)),
    );
    if texts.is_empty() {
        return;
    }
    let objects = overlay.render_edited(&texts).unwrap_or_default();
    let is_edited = |result: &Checked| edits.contains_key(&result.source.file);
    let expected = |result: &Checked| {
        if is_edited(result) {
            wanted(result)
        } else {
            result.written.unpack()
        }
    };
    let wrong = Vec::from_iter(
        results
            .iter()
            .zip(&objects)
            .filter(|(result, object)| expected(result) != **object)
            .map(|it| *it.0),
    );
    if objects.len() != results.len() || wrong.iter().any(|it| !is_edited(it)) {
        return edits.retain(|_, it| !overlay.uses(&it.path));
    }
    for result in wrong {
        edits.remove(&result.source.file);
    }
}

fn advice(result: &Checked) -> Note {
    let steps = usher_pipeline::patch::diff(&result.written.unpack(), &wanted(result))
        .into_iter()
        .map(|operation| {
            let operation = json!(operation);
            let field = pointer::to_field(operation["path"].as_str().unwrap_or_default());
            operation.get("value").map_or_else(
                || format!("remove {field}"),
                |value| format!("{field}: {value}"),
            )
        });
    let overlay = result.rendered_by.as_deref().unwrap_or_default();
    let place = match result.rendering.as_ref().map(|it| &it.source) {
        Some(Source::Template) => "a template is never edited; put this in it".to_owned(),
        _ => format!(
            "no edit here is known to render right everywhere; put this in a patch in {overlay}"
        ),
    };
    let message = format!(
        "{} was not written: {place}: {}",
        result.identity,
        Vec::from_iter(steps).join("; ")
    );
    Note::new(Level::Warning, result.source.clone(), message)
}
