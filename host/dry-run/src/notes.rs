//! Results that are right, but may not be what the user meant.

use std::path::Path;

use serde_json::{Value, json};
use usher_pipeline::{GroupVersionKind, Pipeline, delegation};

use crate::{Checked, Level, Note, Place};

pub fn one_off(result: &Checked) -> Option<Note> {
    result.reusable.as_ref()?;
    let message = format!(
        "{} has a generateName, so values made for one creation, such as a selector, are left out; the webhook makes them each time",
        result.identity
    );
    Some(Note::new(Level::Note, result.source.clone(), message))
}

pub fn idle_exception(result: &Checked, pipeline: &Pipeline) -> Option<Note> {
    let object = Some(result)
        .filter(|it| it.identity.kind == "Exception")?
        .written
        .unpack();
    let kind = GroupVersionKind::of(&object);
    let fault = pipeline
        .exception_fault(&object)
        .filter(|_| delegation::kind().matches(&kind.group, &kind.kind))?;
    Some(Note::new(
        Level::Warning,
        result.source.clone(),
        format!("{} does not count: {fault}", result.identity),
    ))
}

/// A value made from the wrong namespace stays in the file, and a selector cannot be changed later.
pub fn assumed_namespace(result: &Checked) -> Option<Note> {
    let namespace = &result.identity.namespace;
    let is_written = |object: Value| object["metadata"]["namespace"] == *namespace;
    if namespace.is_empty()
        || !mentions(&json!(result.patch), namespace)
        || is_written(result.written.unpack())
    {
        return None;
    }
    let message = format!(
        "{} names no namespace, so its defaults were made for {namespace:?}; if it goes elsewhere, undo them and give -n",
        result.identity
    );
    Some(Note::new(Level::Warning, result.source.clone(), message))
}

/// Whether the name is a whole word of some string in the value.
fn mentions(value: &Value, name: &str) -> bool {
    match value {
        Value::String(text) => text.match_indices(name).any(|(at, _)| {
            !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + name.len()..].starts_with(char::is_alphanumeric)
        }),
        Value::Array(items) => items.iter().any(|item| mentions(item, name)),
        Value::Object(members) => members.values().any(|member| mentions(member, name)),
        _ => false,
    }
}

pub fn unpaired(old: &Path) -> Note {
    let message = "no input has the kind, namespace and name of an object in --old, so each was checked as a creation; -n sets the namespace of those that name none";
    Note::new(
        Level::Warning,
        Place::whole(&old.to_string_lossy().into()),
        message,
    )
}

pub fn without_crds(results: &[Checked]) -> Option<Note> {
    let mut lacking = results.iter().filter(|it| it.lacks_crd).peekable();
    let first = lacking.peek()?.source.clone();
    let kinds = std::collections::BTreeSet::from_iter(lacking.map(|it| it.identity.kind.as_str()));
    let message = format!(
        "no CRD is at hand for {}, so only their metadata was validated; give the CRDs as inputs or in --state, or use --live",
        Vec::from_iter(kinds).join(", ")
    );
    Some(Note::new(Level::Note, first, message))
}

pub fn no_api_validation() -> Note {
    let message = "these policies leave out the API server's own validation, so an invalid object may be allowed; add --config builtin:default";
    Note::new(Level::Note, Place::whole(&"--config".into()), message)
}
