//! What `evaluate` returns, and what an edit does to an object.

use std::fmt;

use serde_json::{Map, Value};

use crate::pointer;

/// What a finding means for the request.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Severity {
    /// Refuse it.
    Violation,
    /// Allow it, and tell the client.
    Advice,
}

/// Something wrong with the object, as the policy reports it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Finding {
    /// A stable id within the policy.
    pub rule: String,
    /// Whether it refuses the request.
    pub severity: Severity,
    /// The field at fault.
    pub path: Option<String>,
    /// What is wrong and how to fix it.
    pub message: String,
}

/// One change to the object.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Puts a value at a path.
    Set(String, Value),
    /// Adds a value to the array at a path.
    Append(String, Value),
    /// Removes what is at a path.
    Remove(String),
}

/// An edit that does not fit the object.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct EditError {
    path: String,
    cause: &'static str,
}

impl fmt::Display for EditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot edit {}: {}", self.path, self.cause)
    }
}

impl std::error::Error for EditError {}

impl Edit {
    /// Where the edit applies.
    pub fn path(&self) -> &str {
        let (Self::Set(path, _) | Self::Append(path, _) | Self::Remove(path)) = self;
        path
    }

    /// Where the edit applies, for rewriting.
    pub fn path_mut(&mut self) -> &mut String {
        let (Self::Set(path, _) | Self::Append(path, _) | Self::Remove(path)) = self;
        path
    }

    /// Makes the change, creating absent or null parents. The path must be a
    /// plain pointer. After an error, parents may have been created.
    pub fn apply(self, object: &mut Value) -> Result<(), EditError> {
        let (path, result) = match self {
            Self::Set(path, value) => {
                let result = reach(object, &path).map(|slot| *slot = value);
                (path, result)
            }
            Self::Append(path, value) => {
                let result = reach(object, &path).and_then(|slot| append(slot, value));
                (path, result)
            }
            Self::Remove(path) => {
                remove(object, &path);
                return Ok(());
            }
        };
        result.map_err(|cause| EditError { path, cause })
    }
}

fn reach<'a>(object: &'a mut Value, path: &str) -> Result<&'a mut Value, &'static str> {
    pointer::segments(path).try_fold(object, |parent, segment| {
        if parent.is_null() {
            // Turning an absent list into `{"0": …}` would corrupt the object.
            if pointer::index(&segment).is_some() {
                return Err("the list is absent; append to it instead");
            }
            *parent = Value::Object(Map::new());
        }
        match parent {
            Value::Object(map) => Ok(map.entry(segment).or_insert(Value::Null)),
            Value::Array(items) => pointer::index(&segment)
                .and_then(|at| items.get_mut(at))
                .ok_or("the list has no such item"),
            _ => Err("a parent is neither an object nor a list"),
        }
    })
}

fn append(slot: &mut Value, value: Value) -> Result<(), &'static str> {
    match slot {
        Value::Null => *slot = Value::Array(vec![value]),
        Value::Array(items) => items.push(value),
        _ => return Err("it is not a list"),
    }
    Ok(())
}

fn remove(object: &mut Value, path: &str) {
    let (Some((parent, _)), Some(last)) = (path.rsplit_once('/'), pointer::segments(path).last())
    else {
        return;
    };
    match object.pointer_mut(parent) {
        // Unlike `remove`, this keeps the order of the other keys.
        Some(Value::Object(map)) => map.retain(|key, _| *key != last),
        Some(Value::Array(items)) => {
            if let Some(at) = pointer::index(&last).filter(|at| *at < items.len()) {
                items.remove(at);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn absent_and_null_parents_are_created() {
        let mut object = json!({"a": null});
        for edit in [
            Edit::Set("/a/b~1c/d".into(), json!(1)),
            Edit::Append("/e/f".into(), json!(2)),
            Edit::Remove("/g/h".into()),
        ] {
            edit.apply(&mut object).unwrap();
        }
        assert_eq!(object, json!({"a": {"b/c": {"d": 1}}, "e": {"f": [2]}}));
    }

    #[test]
    fn an_edit_that_does_not_fit_says_why() {
        let refusal = |edit: Edit| {
            edit.apply(&mut json!({"a": [], "s": "x"}))
                .unwrap_err()
                .cause
        };
        let set = |path: &str| Edit::Set(path.into(), json!(1));
        assert_eq!(refusal(set("/a/0")), "the list has no such item");
        assert_eq!(
            refusal(set("/b/0/c")),
            "the list is absent; append to it instead"
        );
        assert_eq!(
            refusal(set("/s/x")),
            "a parent is neither an object nor a list"
        );
        assert_eq!(
            refusal(Edit::Append("/s".into(), json!(1))),
            "it is not a list"
        );
    }
}
