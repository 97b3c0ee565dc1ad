//! One required label or annotation.

use regex_lite::Regex;
use usher_sdk::label;
use usher_sdk::prelude::*;

/// A key, alone or with what its value may be.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Entry {
    Key(String),
    Restricted(Restricted),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restricted {
    /// The key.
    key: String,
    /// Values that are allowed.
    #[serde(default)]
    values: Vec<String>,
    /// A regular expression. A value that it matches in full is allowed.
    pattern: Option<String>,
}

pub struct Requirement {
    /// `label` or `annotation`.
    noun: &'static str,
    key: String,
    values: Vec<String>,
    pattern: Option<Regex>,
    /// What the value may be, in words. Empty if it may be anything.
    allowed: String,
}

impl Requirement {
    pub fn new(noun: &'static str, entry: &Entry) -> Result<Self, String> {
        let (key, values, pattern) = match entry {
            Entry::Key(key) => (key, Vec::new(), None),
            Entry::Restricted(entry) => (&entry.key, entry.values.clone(), entry.pattern.as_ref()),
        };
        label::check_key(key)?;
        if noun == "label" {
            (values.iter()).try_for_each(|value| label::check_value(value))?;
        }
        let mut allowed: Vec<_> = values.iter().map(|value| format!("{value:?}")).collect();
        allowed.extend(pattern.map(|pattern| format!("a value that matches `{pattern}`")));
        Ok(Self {
            noun,
            key: key.clone(),
            values,
            pattern: pattern.map(|pattern| anchored(pattern)).transpose()?,
            allowed: allowed.join(" or "),
        })
    }

    /// Its path from `metadata`.
    pub fn path(&self) -> String {
        usher_sdk::pointer::join(&format!("/{}s", self.noun), &self.key)
    }

    pub fn is_label(&self) -> bool {
        self.noun == "label"
    }

    pub fn check(&self, metadata: Node, owner: &str, reply: &mut Reply) {
        let Self {
            noun, key, allowed, ..
        } = self;
        let map = metadata.get(if self.is_label() {
            "labels"
        } else {
            "annotations"
        });
        let place = map.get(key);
        if !place.exists() {
            let with = if allowed.is_empty() { "" } else { ", set to " };
            let message = format!("add the {noun} {key:?} to {owner}{with}{allowed}");
            reply.deny(&format!("missing-{noun}"), place, message);
        } else if !self.allows(place.text()) {
            let message = format!("set the {noun} {key:?} of {owner} to {allowed}");
            reply.deny(&format!("{noun}-value"), place, message);
        }
    }

    fn allows(&self, value: &str) -> bool {
        self.allowed.is_empty()
            || self.values.iter().any(|allowed| allowed == value)
            || (self.pattern.as_ref()).is_some_and(|pattern| pattern.is_match(value))
    }
}

fn anchored(pattern: &str) -> Result<Regex, String> {
    // Alone first, or `a)|(b` would pass and escape the anchors.
    (Regex::new(pattern).and_then(|_| Regex::new(&format!(r"\A(?:{pattern})\z"))))
        .map_err(|error| format!("{pattern:?} is not a regular expression: {error}"))
}
