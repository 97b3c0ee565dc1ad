//! From a file's text to the Kubernetes objects in it.

use std::sync::Arc;

use serde_json::Value;
use usher_manifest::{Document, SourceMap, Span};
use usher_pipeline::GroupVersionKind;

use crate::{Level, Note, Place};
use usher_objects::Packed;

/// An object or an AdmissionReview, as it was written.
#[derive(Clone)]
pub struct Input {
    pub kind: GroupVersionKind,
    pub value: Packed,
    pub origin: Origin,
}

impl Input {
    pub fn is_review(&self) -> bool {
        is_review(&self.kind)
    }
}

fn is_review(GroupVersionKind { group, kind, .. }: &GroupVersionKind) -> bool {
    group == "admission.k8s.io" && kind == "AdmissionReview"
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

/// Reads one file. What cannot be read becomes a note. A file that was only
/// found `in_folder` need not be a manifest.
pub fn read(file: Arc<str>, text: Arc<str>, in_folder: bool, notes: &mut Vec<Note>) -> Vec<Input> {
    let mut inputs = Vec::new();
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
    inputs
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
