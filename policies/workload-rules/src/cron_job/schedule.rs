//! The grammar of a schedule, which is that of Go's robfig/cron.

use crate::syntax::quoted;

const DESCRIPTORS: [&str; 7] = [
    "@yearly",
    "@annually",
    "@monthly",
    "@weekly",
    "@daily",
    "@midnight",
    "@hourly",
];

struct Field {
    noun: &'static str,
    min: i64,
    max: i64,
    /// Words for the values from `min` up.
    words: &'static str,
}

const FIELDS: [Field; 5] = [
    Field::new("minute", 0, 59, ""),
    Field::new("hour", 0, 23, ""),
    Field::new("day of the month", 1, 31, ""),
    Field::new(
        "month",
        1,
        12,
        "jan feb mar apr may jun jul aug sep oct nov dec",
    ),
    Field::new("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
];

/// Says how to fix a schedule that is not valid.
pub fn check(schedule: &str) -> Result<(), String> {
    let schedule = match schedule.split_once(' ') {
        Some((zone, rest)) if zone.starts_with("TZ=") || zone.starts_with("CRON_TZ=") => {
            rest.trim()
        }
        _ => schedule,
    };
    if schedule.starts_with('@') {
        return check_descriptor(schedule);
    }
    if schedule.split_whitespace().count() != FIELDS.len() {
        return Err(
            r#"write five fields (minute, hour, day, month, weekday), such as "0 3 * * *""#.into(),
        );
    }
    for (field, list) in FIELDS.iter().zip(schedule.split_whitespace()) {
        let mut ranges = list.split(',').filter(|range| !range.is_empty());
        if let Some(range) = ranges.find(|range| !field.accepts(range)) {
            let Field { noun, min, max, .. } = field;
            return Err(format!(
                "{} is not a valid {noun}: use *, or numbers or rising ranges from {min} to {max}, \
                 with an optional /step",
                quoted(range)
            ));
        }
    }
    Ok(())
}

fn check_descriptor(schedule: &str) -> Result<(), String> {
    if DESCRIPTORS.contains(&schedule) || schedule.strip_prefix("@every ").is_some_and(is_duration)
    {
        return Ok(());
    }
    Err(format!(
        "use {}, or @every with a duration such as 1h30m",
        DESCRIPTORS.join(", ")
    ))
}

/// Whether Go reads this as a duration.
fn is_duration(text: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut numbers = text
        .split(|c| !is_numeric(c))
        .filter(|part| !part.is_empty());
    let mut units = text.split(is_numeric).filter(|part| !part.is_empty());
    text == "0"
        || (text.starts_with(is_numeric)
            && !text.ends_with(is_numeric)
            && numbers.all(|number| number != "." && number.matches('.').count() < 2)
            && units.all(|unit| matches!(unit, "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h")))
}

impl Field {
    const fn new(noun: &'static str, min: i64, max: i64, words: &'static str) -> Self {
        Self {
            noun,
            min,
            max,
            words,
        }
    }

    fn accepts(&self, range: &str) -> bool {
        let (range, step) = range.split_once('/').unwrap_or((range, "1"));
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        let is_rising = || Some(self.value(low)? <= self.value(high)?);
        step.parse().is_ok_and(i64::is_positive)
            && (matches!(low, "*" | "?") || is_rising() == Some(true))
    }

    fn value(&self, text: &str) -> Option<i64> {
        let mut words = self.words.split_whitespace().zip(self.min..);
        let named =
            words.find_map(|(word, value)| word.eq_ignore_ascii_case(text).then_some(value));
        (named.or_else(|| text.parse().ok())).filter(|value| (self.min..=self.max).contains(value))
    }
}
