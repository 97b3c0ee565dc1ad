//! Violations that a Policy lets through on purpose.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Match;
use crate::matching::any_glob;

/// Lets some requests break some rules.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    /// Who or what is excepted. `{}` is every request.
    #[serde(rename = "match")]
    pub matches: Match,
    /// Rule ids, in which `*` matches any run of characters. None means every
    /// rule, and also that a mutator does not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// Why. It is recorded with each use.
    pub reason: String,
    /// An RFC 3339 time, or the last day (UTC) on which the exception holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Expiry>,
}

impl Exception {
    pub(crate) fn covers(&self, rule: &str) -> bool {
        self.rules.is_empty() || any_glob(&self.rules, rule)
    }

    /// Its expiry, if that has passed.
    pub fn expired(&self) -> Option<&Expiry> {
        self.expires
            .as_ref()
            .filter(|expiry| expiry.instant <= Timestamp::now())
    }

    pub(crate) fn fault(&self) -> Option<String> {
        if self.reason.trim().is_empty() {
            return Some("reason: say why the exception is needed".to_owned());
        }
        self.matches.fault().map(|fault| format!("match.{fault}"))
    }
}

/// When an exception ends.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expiry {
    written: String,
    instant: Timestamp,
}

impl Expiry {
    /// The time until then, unless it has passed.
    pub fn left(&self) -> Option<std::time::Duration> {
        self.instant
            .duration_since(Timestamp::now())
            .try_into()
            .ok()
    }
}

impl TryFrom<String> for Expiry {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let end_of_day = || {
            let day: Date = written.parse().ok().filter(|_| written.len() == 10)?;
            Some(
                day.tomorrow()
                    .ok()?
                    .to_zoned(TimeZone::UTC)
                    .ok()?
                    .timestamp(),
            )
        };
        match written.parse().ok().or_else(end_of_day) {
            Some(instant) => Ok(Self { written, instant }),
            None => Err(format!(
                "{written:?} is not a date (2030-01-31) or a time (2030-01-31T12:00:00Z)"
            )),
        }
    }
}

impl From<Expiry> for String {
    fn from(expiry: Expiry) -> Self {
        expiry.written
    }
}

impl fmt::Display for Expiry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_lasts_to_its_end_and_a_time_needs_a_zone() {
        let instant = |text: &str| Expiry::try_from(text.to_owned()).map(|e| e.instant.to_string());
        assert_eq!(instant("2030-01-31").unwrap(), "2030-02-01T00:00:00Z");
        assert_eq!(
            instant("2030-01-31T12:00:00+02:00").unwrap(),
            "2030-01-31T10:00:00Z"
        );
        for text in ["2030-01-31T12:00:00", "31/01/2030", "2030-02-30"] {
            assert!(
                instant(text).unwrap_err().contains("is not a date"),
                "{text}"
            );
        }
    }
}
