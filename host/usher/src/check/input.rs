//! From files to the Kubernetes objects in them.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use usher_manifest::{Document, SourceMap, Span};
use usher_pipeline::GroupVersionKind;

use super::report::{Level, Note, Place};
use super::subject::is_review;
use usher_manifest::files::{self, Entry};
use usher_objects::Packed;

/// An object or an AdmissionReview, as it was written.
#[derive(Clone)]
pub struct Input {
    pub kind: GroupVersionKind,
    pub value: Packed,
    pub origin: Origin,
}

/// Where a value came from.
#[derive(Clone)]
pub struct Origin {
    pub file: Arc<str>,
    /// The whole file, decoded. The map's spans point into it.
    pub text: Arc<str>,
    pub map: SourceMap,
}

impl Origin {
    pub fn start(&self) -> Place {
        self.place(self.map.span())
    }

    fn place(&self, span: Span) -> Place {
        Place::at(&self.file, span.line, span.column)
    }
}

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
        for entry in entries {
            read_entry(entry, &mut inputs, notes);
        }
    }
    inputs
}

fn read_entry(entry: Entry, inputs: &mut Vec<Input>, notes: &mut Vec<Note>) {
    let file: Arc<str> = entry.name().into();
    let in_folder = matches!(entry, Entry::Found(_));
    let text: Arc<str> = match entry.load() {
        Ok(text) => text.into(),
        Err(problem) => return notes.push(Note::new(Level::Error, Place::whole(&file), problem)),
    };
    let mut is_empty = true;
    let outcome = usher_manifest::read_each(&text, |document| {
        is_empty = false;
        inputs.extend(accept(document, &file, &text, in_folder, notes));
    });
    if is_empty && outcome.is_ok() {
        notes.push(Note::new(
            Level::Note,
            Place::whole(&file),
            "holds no objects",
        ));
    }
    if let Err(error) = outcome {
        notes.push(Note::new(
            Level::Error,
            Place::at(&file, error.line, error.column),
            error.problem,
        ));
    }
}

fn accept(
    document: Document,
    file: &Arc<str>,
    text: &Arc<str>,
    in_folder: bool,
    notes: &mut Vec<Note>,
) -> Option<Input> {
    let Document {
        value,
        source,
        duplicates,
    } = document;
    let origin = Origin {
        file: Arc::clone(file),
        text: Arc::clone(text),
        map: source,
    };
    if let Some(missing) = missing_type(&value) {
        notes.push(if in_folder && !resembles_object(&value) {
            Note::new(
                Level::Note,
                origin.start(),
                "skipped: not a Kubernetes object",
            )
        } else {
            Note::new(
                Level::Error,
                origin.start(),
                format!("not a Kubernetes object: `{missing}` is not set"),
            )
        });
        return None;
    }
    if let Some(key) = duplicates
        .first()
        .filter(|_| is_review(&GroupVersionKind::of(&value)))
    {
        let message = format!(
            "the webhook refuses a review with a duplicate field, here {:?}",
            key.name
        );
        notes.push(Note::new(Level::Error, origin.place(key.span), message));
        return None;
    }
    notes.extend(duplicates.iter().map(|key| {
        let message = format!(
            "duplicate key {:?}: the value on line {} is lost",
            key.name, key.earlier_line
        );
        Note::new(Level::Warning, origin.place(key.span), message)
    }));
    Some(Input {
        kind: GroupVersionKind::of(&value),
        value: value.into(),
        origin,
    })
}

fn missing_type(value: &Value) -> Option<&'static str> {
    ["kind", "apiVersion"]
        .into_iter()
        .find(|key| value[key].as_str().is_none_or(str::is_empty))
}

/// Tells a manifest that lost a line from a `Chart.yaml` or a `values.yaml`.
fn resembles_object(value: &Value) -> bool {
    let has = |key| value.get(key).is_some();
    ["apiVersion", "kind", "metadata", "spec"]
        .into_iter()
        .filter(|key| has(*key))
        .count()
        >= 2
}
