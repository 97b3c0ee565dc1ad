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
    /// `Effective`: each of its rules can do what it says.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// One aspect of a Policy's state.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// `Ready`, `Stale` or `Effective`.
    pub r#type: String,
    /// `True`, `False` or `Unknown`.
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
    pub effect: Effect,
}

/// What `usher config check` says of a policy that has loaded.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Effect {
    #[default]
    Sound,
    Problems(Vec<String>),
    /// The API server did not say whether this kind exists.
    Unknown(String),
}

impl Report {
    /// The status to store. A condition that holds as before keeps its time.
    pub fn status(&self, stored: &Status) -> Status {
        let condition = |kind: &str, status: &str, reason: &str, message: &str| {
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
            None => condition("Ready", "True", "Loaded", "this spec is in force"),
            Some(failure) => condition("Ready", "False", failure.reason, &failure.message),
        };
        let (is_stale, reason, message) = match (&self.failure, &self.digest) {
            (None, _) => ("False", "Current", "no earlier version is in force"),
            (_, Some(_)) => (
                "True",
                "LastGoodVersion",
                "the last good version stays in force",
            ),
            (_, None) => ("False", "NeverLoaded", "no version has loaded"),
        };
        let effective =
            |status, reason, message: &str| condition("Effective", status, reason, message);
        let effective = match (&self.failure, &self.effect) {
            (Some(_), _) => effective("False", "NotLoaded", "this spec is not in force"),
            (_, Effect::Sound) => effective(
                "True",
                "Sound",
                "no rule was found that cannot do what it says",
            ),
            (_, Effect::Problems(all)) => effective("False", "IdleRule", &all.join("\n")),
            (_, Effect::Unknown(kind)) => effective(
                "Unknown",
                "NotChecked",
                &format!("the API server did not say whether {kind} exists"),
            ),
        };
        Status {
            observed_generation: self.generation,
            module_digest: self.digest.clone(),
            conditions: vec![
                ready,
                condition("Stale", is_stale, reason, message),
                effective,
            ],
        }
    }
}
