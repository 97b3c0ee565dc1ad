//! Parses responses, including objects that are nested more deeply than serde_json reads.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::ApiError;
use crate::items::Nesting;

/// What is kept of an object that is too deep. It leaves room below serde_json's
/// limit of 128 for the lists and requests in which the object is passed on.
const KEPT_LEVELS: usize = 100;

/// The parser's own error is dropped, because it can quote the text.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(json).map_err(|_| ApiError::Malformed)
}

/// An object from the API server.
pub(crate) struct Object {
    pub value: Value,
    /// Its deepest levels are missing, somewhere other than in `managedFields`.
    pub is_truncated: bool,
}

impl Object {
    pub fn parse(json: &[u8]) -> Result<Self, ApiError> {
        if let Ok(members) = parse::<Map<_, _>>(json) {
            return Ok(Self {
                value: members.into(),
                is_truncated: false,
            });
        }
        let mut value: Value = parse::<Map<_, _>>(&truncate(json))?.into();
        if let Some(Value::Array(entries)) = value.pointer_mut("/metadata/managedFields") {
            // The object, its metadata and this list are the three levels above an entry.
            entries.retain(|entry| 3 + depth(entry) < KEPT_LEVELS);
        }
        let is_truncated = depth(&value) >= KEPT_LEVELS;
        Ok(Self {
            value,
            is_truncated,
        })
    }

    /// For a caller that compares the object or writes it back.
    pub fn complete(self) -> Result<Value, ApiError> {
        (!self.is_truncated)
            .then_some(self.value)
            .ok_or(ApiError::TooDeep)
    }
}

/// Empties every map and list at the last level that is kept.
fn truncate(json: &[u8]) -> Vec<u8> {
    let mut nesting = Nesting::default();
    let is_kept = |byte: &u8| {
        let before = nesting.depth;
        nesting.step(*byte);
        before.min(nesting.depth) < KEPT_LEVELS
    };
    json.iter().copied().filter(is_kept).collect()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(levels: usize) -> String {
        format!(r#"{}"}}"{}"#, r#"{"a":"#.repeat(levels), "}".repeat(levels))
    }

    #[test]
    fn a_deep_object_keeps_its_upper_levels_and_says_so() {
        for (levels, is_truncated) in [(120, false), (130, true), (10_000, true)] {
            let text = format!(r#"{{"spec":{},"after":1}}"#, nested(levels));
            let object = Object::parse(text.as_bytes()).expect("an object");
            assert_eq!(
                (object.is_truncated, &object.value["after"]),
                (is_truncated, &1.into())
            );
        }
    }

    #[test]
    fn depth_in_managed_fields_costs_only_that_entry() {
        let text = format!(
            r#"{{"metadata":{{"managedFields":[{},{{}}]}}}}"#,
            nested(130)
        );
        let object = Object::parse(text.as_bytes()).and_then(Object::complete);
        assert_eq!(
            object,
            Ok(serde_json::json!({"metadata": {"managedFields": [{}]}}))
        );
    }
}
