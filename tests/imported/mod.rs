//! Other tools' policies, each format against its own tool.

mod admission;
mod gatekeeper;
mod kyverno;
pub mod loading;
mod rego;
mod watching;

use serde_json::Value;

/// The documents of a YAML text.
pub fn documents(text: &str) -> Vec<Value> {
    let (documents, error) = usher_manifest::read(text);
    assert!(error.is_none(), "{error:?}");
    documents.into_iter().map(|it| it.value).collect()
}

/// A text that has these documents.
pub fn stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    documents
        .into_iter()
        .map(|it| format!("---\n{it}\n"))
        .collect()
}

/// The items of a list that may be absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
