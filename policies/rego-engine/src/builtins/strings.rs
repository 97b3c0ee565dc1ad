//! Strings. Positions count characters.

use super::{format, int, texts};
use crate::Value::{self, Array, Object, Str};

builtins! {
    "concat" (Str(separator), all) => texts(all)?.join(&**separator),
    "contains" (Str(text), Str(part)) => text.contains(&**part),
    "startswith" (Str(text), Str(part)) => text.starts_with(&**part),
    "endswith" (Str(text), Str(part)) => text.ends_with(&**part),
    "indexof" (Str(text), Str(part)) => positions(text, part)?.next().map_or(-1, |it| it as i64),
    "indexof_n" (Str(text), Str(part)) => Value::array(positions(text, part)?),
    "lower" (Str(text)) => String::from_iter(text.chars().filter_map(|c| c.to_lowercase().next())),
    "upper" (Str(text)) => String::from_iter(text.chars().map(upper)),
    "replace" (Str(text), Str(old), Str(new)) => text.replace(&**old, new),
    "split" (Str(text), Str(separator)) => Value::array(text.split(&**separator).filter(|it| !(separator.is_empty() && it.is_empty()))),
    "sprintf" (Str(template), Array(arguments)) => format::sprintf(template, arguments),
    "substring" (Str(text), from, length) => String::from_iter(text.chars().skip(count(int(from).filter(|it| *it >= 0)?)).take(count(int(length)?))),
    "trim" (Str(text), Str(any)) => text.trim_matches(|c| any.contains(c)),
    "trim_left" (Str(text), Str(any)) => text.trim_start_matches(|c| any.contains(c)),
    "trim_right" (Str(text), Str(any)) => text.trim_end_matches(|c| any.contains(c)),
    "trim_prefix" (Str(text), Str(part)) => text.strip_prefix(&**part).unwrap_or(text),
    "trim_suffix" (Str(text), Str(part)) => text.strip_suffix(&**part).unwrap_or(text),
    "trim_space" (Str(text)) => text.trim(),
    "strings.any_prefix_match" (all, parts) => any_pair(all, parts, |text, part| text.starts_with(part))?,
    "strings.any_suffix_match" (all, parts) => any_pair(all, parts, |text, part| text.ends_with(part))?,
    "strings.count" (Str(text), Str(part)) => text.matches(&**part).count(),
    "strings.replace_n" (Object(pairs), Str(text)) => replace_each(pairs, text)?,
    "strings.reverse" (Str(text)) => String::from_iter(text.chars().rev()),
}

/// A negative count is all.
pub fn count(number: i64) -> usize {
    number.try_into().unwrap_or(usize::MAX)
}

/// Go never makes several letters of one.
fn upper(c: char) -> char {
    let mut all = c.to_uppercase();
    all.next().filter(|_| all.len() == 0).unwrap_or(c)
}

fn positions<'a>(text: &'a str, part: &'a str) -> Option<impl Iterator<Item = usize> + 'a> {
    let starts = text
        .char_indices()
        .enumerate()
        .filter(move |(_, (at, _))| text[*at..].starts_with(part));
    (!part.is_empty()).then_some(starts.map(|it| it.0))
}

/// Each argument is a string, or several.
fn any_pair(all: &Value, parts: &Value, holds: fn(&str, &str) -> bool) -> Option<bool> {
    let [all, parts] =
        [all, parts].map(|it| it.as_str().map(|one| vec![one]).or_else(|| texts(it)));
    let (all, parts) = (all?, parts?);
    Some(
        all.iter()
            .any(|text| parts.iter().any(|part| holds(text, part))),
    )
}

/// In one pass, in which the first pair that fits at a place wins.
fn replace_each(pairs: &[(Value, Value)], mut text: &str) -> Option<String> {
    let pairs: Vec<_> = pairs
        .iter()
        .map(|(old, new)| old.as_str().zip(new.as_str()))
        .collect::<Option<_>>()?;
    let mut replaced = String::new();
    loop {
        replaced.extend(pairs.iter().find(|it| it.0.is_empty()).map(|it| it.1));
        let (length, new) = match (
            pairs
                .iter()
                .find(|it| !it.0.is_empty() && text.starts_with(it.0)),
            text.chars().next(),
        ) {
            (Some((old, new)), _) => (old.len(), *new),
            (None, Some(c)) => (c.len_utf8(), &text[..c.len_utf8()]),
            (None, None) => return Some(replaced),
        };
        replaced += new;
        text = &text[length..];
    }
}
