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
    /// Why it did not judge the request, if it did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declined: Option<Declined>,
}

/// Why a policy that was sent a request left it alone.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Declined {
    /// Its own settings say that it is for other requests.
    Unmatched,
    /// A condition of its own does not hold.
    Condition,
    /// An exception of its own covers the request.
    Exception,
}
