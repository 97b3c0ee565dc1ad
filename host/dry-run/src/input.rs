//! From a file's text to the Kubernetes objects in it.

use std::sync::Arc;

use serde_json::Value;
use usher_kubernetes::schema::Schema;
use usher_manifest::Document;
use usher_pipeline::GroupVersionKind;

use crate::{Level, Note, Origin, Place};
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
        rendering: None,
    };
    if let Some((Level::Error, why)) = obstacle(&value) {
        notes.push(match in_folder && !resembles_object(&value) {
            true => Note::new(
                Level::Note,
                origin.start(),
                "skipped: not a Kubernetes object",
            ),
            false => Note::new(Level::Error, origin.start(), why),
        });
        return None;
    }
    if in_folder && is_for_a_tool(&value) {
        notes.push(Note::new(
            Level::Note,
            origin.start(),
            "skipped: it configures a tool, not a cluster",
        ));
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

/// Such as a kind cluster or a Skaffold config, which have a type but are never applied.
fn is_for_a_tool(value: &Value) -> bool {
    let kind = GroupVersionKind::of(value);
    let is_built_in = Schema::built_in(&kind.api_version(), &kind.kind).is_some();
    let is_bare = value.get("metadata").is_none() && value.get("spec").is_none();
    kind.group == "skaffold"
        || kind.group.ends_with(".config.k8s.io")
        || value["metadata"]["annotations"]["config.kubernetes.io/local-config"] == "true"
        || is_bare && kind.group.contains('.') && !is_built_in && !is_review(&kind)
}

/// Why a document cannot be judged, if it cannot. Short of an error, lookups may still see it.
pub fn obstacle(value: &Value) -> Option<(Level, String)> {
    let mut missing = ["kind", "apiVersion"]
        .into_iter()
        .filter(|key| value[key].as_str().is_none_or(str::is_empty));
    if let Some(key) = missing.next() {
        return Some((
            Level::Error,
            format!("not a Kubernetes object: `{key}` is not set"),
        ));
    }
    let why = "skipped: it is encrypted with SOPS; pipe it through `sops decrypt` to check it";
    value["sops"]["mac"]
        .is_string()
        .then(|| (Level::Warning, why.to_owned()))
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
