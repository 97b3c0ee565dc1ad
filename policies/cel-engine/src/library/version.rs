//! Semantic versions.

use semver::Version;

use super::Library;
use super::convert::is_not;
use crate::Outcome;
use crate::Value::*;

pub(super) const LIBRARY: Library = overloads! {
    fn "semver" (Str(text)) => Semver(parse(text, false)?.into()),
    fn "semver" (Str(text), Bool(normalises)) => Semver(parse(text, *normalises)?.into()),
    fn "isSemver" (Str(text)) => parse(text, false).is_ok(),
    fn "isSemver" (Str(text), Bool(normalises)) => parse(text, *normalises).is_ok(),
    . "major" (Semver(version)) => version.major as i64,
    . "minor" (Semver(version)) => version.minor as i64,
    . "patch" (Semver(version)) => version.patch as i64,
    . "isLessThan" (Semver(one), Semver(other)) => one.cmp_precedence(other).is_lt(),
    . "isGreaterThan" (Semver(one), Semver(other)) => one.cmp_precedence(other).is_gt(),
    . "compareTo" (Semver(one), Semver(other)) => one.cmp_precedence(other),
};

fn parse(text: &str, normalises: bool) -> Outcome<Version> {
    let parsed = match normalises {
        true => normalised(text).and_then(|text| text.parse().ok()),
        false => text.parse().ok(),
    };
    parsed.ok_or_else(|| is_not(text, "a semantic version").into())
}

/// Without a leading `v` or leading zeros, and with a missing minor or patch as zero.
fn normalised(text: &str) -> Option<String> {
    let without_zeros = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() < 2 => part.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts = Vec::from_iter(
        text.strip_prefix('v')
            .unwrap_or(text)
            .splitn(3, '.')
            .map(without_zeros),
    );
    if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
        return None;
    }
    parts.resize(3, "0".to_owned());
    Some(parts.join("."))
}
