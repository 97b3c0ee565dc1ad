//! What `describe` returns.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// When a policy runs.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// First, in order, and with the right to edit.
    Mutate,
    /// On the final object.
    Validate,
}

impl Phase {
    /// `mutate` or `validate`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

/// A policy's account of itself.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Descriptor {
    /// The module's own name, which a Policy need not share.
    pub name: String,
    /// The module's version.
    pub version: String,
    /// The manual, in Markdown. Its first paragraph is a summary.
    #[serde(default)]
    pub documentation: String,
    /// When the policy runs.
    pub phase: Phase,
    /// A JSON Schema for the settings. Null accepts any.
    #[serde(default)]
    pub settings: Value,
}
