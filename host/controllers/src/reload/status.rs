//! The `status` of a Policy object.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reload::wanted::Failure;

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

/// What this replica made of one generation of a Policy object.
#[derive(Clone, PartialEq)]
pub(crate) struct Report {
    pub generation: i64,
    /// The module digest of whichever version is in force under its name.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn report(digest: Option<&str>, has_failed: bool, effect: Effect) -> Report {
        let failure = has_failed.then(|| Failure::invalid("broken".to_owned()));
        Report {
            generation: 2,
            digest: digest.map(str::to_owned),
            failure,
            effect,
        }
    }

    #[test]
    fn conditions_say_which_version_is_in_force_and_whether_it_works() {
        let (idle, unknown) = (
            Effect::Problems(vec!["idle".into()]),
            Effect::Unknown("Widget".into()),
        );
        for (report, expected) in [
            (
                report(Some("v2"), false, Effect::Sound),
                "True Loaded, False Current, True Sound",
            ),
            (
                report(Some("v2"), false, idle),
                "True Loaded, False Current, False IdleRule",
            ),
            (
                report(Some("v2"), false, unknown),
                "True Loaded, False Current, Unknown NotChecked",
            ),
            (
                report(Some("v1"), true, Effect::Sound),
                "False InvalidSpec, True LastGoodVersion, False NotLoaded",
            ),
            (
                report(None, true, Effect::Sound),
                "False InvalidSpec, False NeverLoaded, False NotLoaded",
            ),
        ] {
            let conditions = report.status(&Status::default()).conditions;
            assert!(
                conditions
                    .iter()
                    .map(|it| &it.r#type)
                    .eq(["Ready", "Stale", "Effective"])
            );
            let words = conditions
                .iter()
                .map(|it| format!("{} {}", it.status, it.reason));
            assert_eq!(Vec::from_iter(words).join(", "), expected);
        }
    }

    #[test]
    fn only_a_condition_that_flips_gets_a_new_time() {
        let mut stored = report(Some("v1"), false, Effect::Sound).status(&Status::default());
        for condition in &mut stored.conditions {
            condition.last_transition_time = "earlier".to_owned();
        }
        let conditions = report(None, true, Effect::Sound).status(&stored).conditions;
        let kept = conditions
            .iter()
            .filter(|it| it.last_transition_time == "earlier");
        assert!(kept.map(|it| &it.r#type).eq(["Stale"]));
    }
}
