//! The `extensions` of an outcome.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a reply says besides its edits and findings.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Extensions {
    /// The findings, by index, that are violations of which the client is only warned.
    pub warned: Vec<usize>,
    /// Those that are only recorded.
    pub audited: Vec<usize>,
    /// Text for the API server's audit log, by key.
    pub annotations: BTreeMap<String, String>,
}
