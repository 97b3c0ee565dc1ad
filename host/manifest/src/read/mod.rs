//! From bytes to documents.

mod builder;
mod encoding;
mod json;
mod yaml;

use serde_json::Value;

pub use encoding::{decode, encode_like, load};
pub use json::json_tokens;

use crate::limits::MAX_BYTES;
use crate::{Error, Problem, SourceMap, Span};

const START: Span = Span {
    line: 1,
    column: 1,
    start: 0,
    end: 0,
};

/// One document of a stream, or one item of a `List`.
#[derive(Clone, Debug)]
pub struct Document {
    /// What kubectl would send. It need not be a Kubernetes object.
    pub value: Value,
    /// Where each field was written.
    pub source: SourceMap,
    /// Keys written more than once. The last value is the one kept.
    pub duplicates: Vec<DuplicateKey>,
}

/// A key that replaces an earlier one in the same map.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct DuplicateKey {
    /// The key.
    pub name: String,
    /// Where it is written again.
    pub span: Span,
    /// The line of the value that is lost.
    pub earlier_line: u32,
}

/// Reads YAML documents or a stream of JSON objects, with `List`s flattened and
/// empty documents left out. An error ends the stream, after the documents
/// that came before it.
pub fn read(text: &str) -> (Vec<Document>, Option<Error>) {
    let mut documents = Vec::new();
    let outcome = read_each(text, |document| documents.push(document));
    (documents, outcome.err())
}

/// Like [`read`], but hands each document over without keeping it.
pub fn read_each(text: &str, mut take: impl FnMut(Document)) -> Result<(), Error> {
    read_as_written(text, |document| flatten(document, &mut take))
}

/// The first document, whatever it holds: a `List` stays one. Null if there is none.
/// As in Go, a fault in a later one does not count.
pub fn read_value(text: &str) -> Result<Value, Error> {
    let mut first = None;
    let outcome = read_as_written(text, |document| {
        first.get_or_insert(document.value);
    });
    first.map_or(outcome.map(|()| Value::Null), Ok)
}

fn read_as_written(text: &str, mut sink: impl FnMut(Document)) -> Result<(), Error> {
    if text.len() > MAX_BYTES {
        return Err(Problem::TooLarge.at(START));
    }
    let mut builder = builder::Builder::new(text.len(), &mut sink);
    if json::is_stream(text) {
        json::read(text, &mut builder)
    } else {
        yaml::read(text, &mut builder)
    }
}

/// The values of [`read`], or its error.
pub fn parse(text: &str) -> Result<Vec<Value>, Error> {
    match read(text) {
        (_, Some(error)) => Err(error),
        (documents, None) => Ok(documents
            .into_iter()
            .map(|document| document.value)
            .collect()),
    }
}

fn flatten(mut document: Document, into: &mut dyn FnMut(Document)) {
    let Some(items) = take_items(&mut document.value) else {
        if !document.value.is_null() {
            into(document);
        }
        return;
    };
    document
        .duplicates
        .sort_by_key(|duplicate| duplicate.span.start);
    let mut duplicates = document.duplicates.into_iter().peekable();
    let count = items.len();
    for (index, mut value) in items.into_iter().enumerate() {
        inherit_type(&mut value, &document.value);
        let source = document.source.below(&format!("/items/{index}"));
        let is_mine =
            |duplicate: &DuplicateKey| duplicate.span.start < source.span.end || index + 1 == count;
        let duplicates = std::iter::from_fn(|| duplicates.next_if(is_mine)).collect();
        flatten(
            Document {
                value,
                source,
                duplicates,
            },
            into,
        );
    }
}

fn take_items(value: &mut Value) -> Option<Vec<Value>> {
    let item_kind = value["kind"].as_str()?.strip_suffix("List")?;
    let is_generic = item_kind.is_empty();
    match value.get_mut("items") {
        Some(Value::Array(items)) => Some(std::mem::take(items)),
        Some(Value::Null) => Some(Vec::new()),
        None if is_generic => Some(Vec::new()),
        _ => None,
    }
}

/// The API server leaves the type off the items of a `PodList`.
fn inherit_type(item: &mut Value, list: &Value) {
    let kind = list["kind"]
        .as_str()
        .and_then(|kind| kind.strip_suffix("List"));
    if let (Some(kind), Value::Object(item)) = (kind, item)
        && !kind.is_empty()
        && !item.contains_key("kind")
        && !item.contains_key("apiVersion")
    {
        let identity = [
            ("apiVersion".to_owned(), list["apiVersion"].clone()),
            ("kind".to_owned(), kind.into()),
        ];
        *item = identity.into_iter().chain(std::mem::take(item)).collect();
    }
}

#[cfg(test)]
mod tests;
