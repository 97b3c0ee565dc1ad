//! The `status` of a Policy object.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wanted::Failure;

const MAX_MESSAGE_CHARS: usize = 4096;

/// What became of the spec.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The generation that was last loaded, or that failed to load.
    pub observed_generation: i64,
    /// The SHA-256 digest of the module that is in force.
    pub module_digest: Option<String>,
    /// `Ready`: this spec is in force. `Stale`: an earlier version is, in its place.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// One aspect of a Policy's state.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// `Ready` or `Stale`.
    pub r#type: String,
    /// `True` or `False`.
    pub status: String,
    /// Why, in one word.
    pub reason: String,
    /// Why, in full.
    pub message: String,
    /// The generation that it speaks of.
    pub observed_generation: i64,
    /// When `status` last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
}

/// How one generation of an object fared in this replica.
#[derive(Clone, PartialEq)]
pub(crate) struct Report {
    pub generation: i64,
    /// That of whichever version is in force under its name.
    pub digest: Option<String>,
    pub failure: Option<Failure>,
}

impl Report {
    /// The status to store. A condition that holds as before keeps its time.
    pub fn status(&self, stored: &Status) -> Status {
        let condition = |kind: &str, holds, reason: &str, message: &str| {
            let status = if holds { "True" } else { "False" };
            let same = (stored.conditions.iter()).find(|c| c.r#type == kind && c.status == status);
            Condition {
                r#type: kind.to_owned(),
                status: status.to_owned(),
                reason: reason.to_owned(),
                message: message.chars().take(MAX_MESSAGE_CHARS).collect(),
                observed_generation: self.generation,
                last_transition_time: same.map_or_else(
                    || format!("{:.0}", Timestamp::now()),
                    |same| same.last_transition_time.clone(),
                ),
            }
        };
        let ready = match &self.failure {
            None => condition("Ready", true, "Loaded", "this spec is in force"),
            Some(failure) => condition("Ready", false, failure.reason, &failure.message),
        };
        let (is_stale, reason, message) = match (&self.failure, &self.digest) {
            (None, _) => (false, "Current", "no earlier version is in force"),
            (_, Some(_)) => (
                true,
                "LastGoodVersion",
                "the last good version stays in force",
            ),
            (_, None) => (false, "NeverLoaded", "no version has loaded"),
        };
        Status {
            observed_generation: self.generation,
            module_digest: self.digest.clone(),
            conditions: vec![ready, condition("Stale", is_stale, reason, message)],
        }
    }
}
