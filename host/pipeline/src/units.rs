//! Durations and sizes as configuration spells them.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use usher_contract::quantity;

/// A number followed by one of the units, in the smallest unit.
fn parse(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let (_, factor) = units.iter().find(|(name, _)| *name == unit)?;
    Some((number.parse::<f64>().ok()? * *factor as f64) as u64)
}

/// Writes an amount in the first unit that divides it.
fn write(f: &mut fmt::Formatter<'_>, amount: u64, units: &[(&str, u64)]) -> fmt::Result {
    match units
        .iter()
        .find(|(_, factor)| amount.is_multiple_of(*factor))
    {
        Some((name, factor)) => write!(f, "{}{name}", amount / factor),
        None => write!(f, "{}Ki", amount as f64 / 1024.0),
    }
}

/// A time limit from `1ms` to `30s`, the longest that the API server waits.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timeout(pub Duration);

impl Timeout {
    const UNITS: &[(&str, u64)] = &[("s", 1000), ("ms", 1)];
}

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse(&text, Self::UNITS)
            .filter(|millis| (1..=30_000).contains(millis))
            .map(|millis| Self(Duration::from_millis(millis)))
            .ok_or_else(|| format!("{text:?} is not a duration from 1ms to 30s, such as 250ms"))
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write(f, self.0.as_millis() as u64, Self::UNITS)
    }
}

impl From<Timeout> for String {
    fn from(timeout: Timeout) -> Self {
        timeout.to_string()
    }
}

/// A length of time in days or hours, such as `30d`.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Term(pub Duration);

impl Term {
    const UNITS: &[(&str, u64)] = &[("d", 24), ("h", 1)];
}

impl TryFrom<String> for Term {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse(&text, Self::UNITS)
            .filter(|hours| (1..=3650 * 24).contains(hours))
            .map(|hours| Self(Duration::from_hours(hours)))
            .ok_or_else(|| format!("{text:?} is not a time from 1h to 3650d, such as 30d"))
    }
}

impl From<Term> for String {
    fn from(term: Term) -> Self {
        term.to_string()
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write(f, self.0.as_secs() / 3600, Self::UNITS)
    }
}

/// A memory limit from `64Ki` to `4Gi`.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct ByteSize(pub u64);

impl ByteSize {
    const UNITS: &[(&str, u64)] = &[
        ("Gi", 1 << 30),
        ("Mi", 1 << 20),
        ("G", 1_000_000_000),
        ("M", 1_000_000),
        ("Ki", 1 << 10),
        ("k", 1000),
    ];
}

impl TryFrom<String> for ByteSize {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        quantity::parse(&text)
            .and_then(|size| u64::try_from(size.nanos / quantity::NANOS_PER_UNIT).ok())
            .filter(|bytes| ((64 << 10)..=(4 << 30)).contains(bytes))
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a size from 64Ki to 4Gi, such as 64Mi"))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write(f, self.0, Self::UNITS)
    }
}

impl From<ByteSize> for String {
    fn from(size: ByteSize) -> Self {
        size.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_and_written() {
        let timeout = |text: &str| Timeout::try_from(text.to_owned()).map(String::from);
        assert_eq!(timeout("1.5s").unwrap(), "1500ms");
        assert_eq!(timeout("2000ms").unwrap(), "2s");
        for text in ["250", "0ms", "-1s", "31s", "1h", "ms"] {
            assert!(
                timeout(text).unwrap_err().contains("not a duration"),
                "{text}"
            );
        }
        let size = |text: &str| ByteSize::try_from(text.to_owned()).map(String::from);
        assert_eq!(size("0.5Gi").unwrap(), "512Mi");
        assert_eq!(size("64M").unwrap(), "64M");
        assert!(size("64MB").unwrap_err().contains("not a size"));
    }
}
