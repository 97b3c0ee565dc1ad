//! The query and the reasons of the `lookup` interface.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pointer;

/// As the namespace of a `list`, all those that the Policy grants.
pub const EVERY_NAMESPACE: &str = "*";

/// The argument of `get` and `list`.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The kind, spelled as it was declared.
    pub kind: String,
    /// The request's namespace unless set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name, for `get`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For `get`: ask the API server rather than the cache.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fresh: bool,
    /// For `list`: which objects to keep.
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
}

/// Keeps the objects that have a given string at an indexed path.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// One of the declared indexes.
    pub path: String,
    /// The string to find there.
    pub equals: String,
}

impl Filter {
    /// Whether an object passes.
    pub fn keeps(&self, object: &Value) -> bool {
        Self::strings(object, &self.path).contains(&self.equals.as_str().into())
    }

    /// The strings at a path, or in a list there. `*` is every item or member. Numbers and booleans count as their JSON.
    pub fn strings<'a>(object: &'a Value, path: &str) -> Vec<Cow<'a, str>> {
        let mut found = vec![object];
        for key in pointer::segments(path) {
            let below = |value: &'a Value| match (value, &*key) {
                (Value::Array(items), "*") => items.iter().collect(),
                (Value::Object(members), "*") => members.values().collect(),
                (Value::Array(items), key) => match pointer::index(key) {
                    Some(at) => Vec::from_iter(items.get(at)),
                    None => items.iter().filter_map(|it| it.get(key)).collect(),
                },
                (_, key) => Vec::from_iter(value.get(key)),
            };
            found = found.into_iter().flat_map(below).collect();
        }
        let text = |value: &'a Value| match value {
            Value::String(text) => Some(text.into()),
            Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
            _ => None,
        };
        let items = |value: &'a Value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        };
        found.into_iter().flat_map(items).filter_map(text).collect()
    }
}

/// Why the host cannot answer a lookup.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Unknown {
    /// There is no cluster or `--state` to ask.
    NoSource,
    /// RBAC or the Policy does not allow it.
    Forbidden,
    /// The cache has not been filled yet.
    NotSynced,
    /// The answer would have come too late.
    TimedOut,
    /// The API server failed, or the reason is newer than this code.
    Unavailable,
}

impl Unknown {
    /// The word that crosses the contract.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoSource => "no-source",
            Self::Forbidden => "forbidden",
            Self::NotSynced => "not-synced",
            Self::TimedOut => "timed-out",
            Self::Unavailable => "unavailable",
        }
    }

    /// The reason that a word stands for.
    pub fn from_word(word: &str) -> Self {
        [
            Self::NoSource,
            Self::Forbidden,
            Self::NotSynced,
            Self::TimedOut,
        ]
        .into_iter()
        .find(|reason| reason.as_str() == word)
        .unwrap_or(Self::Unavailable)
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSource => "there is no cluster or --state to ask",
            Self::Forbidden => "the lookup is forbidden",
            Self::NotSynced => "the cache has not synced",
            Self::TimedOut => "the lookup timed out",
            Self::Unavailable => "the API server did not answer",
        })
    }
}
