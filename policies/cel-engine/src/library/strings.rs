//! Functions of strings. Positions count characters, and not bytes.

use super::{Library, format};
use crate::Outcome;
use crate::Value::{self, *};

pub(super) const LIBRARY: Library = overloads! {
    . "contains" (Str(text), Str(part)) => text.contains(&**part),
    . "startsWith" (Str(text), Str(part)) => text.starts_with(&**part),
    . "endsWith" (Str(text), Str(part)) => text.ends_with(&**part),
    . "lowerAscii" (Str(text)) => text.to_ascii_lowercase(),
    . "upperAscii" (Str(text)) => text.to_ascii_uppercase(),
    . "trim" (Str(text)) => text.trim(),
    . "reverse" (Str(text)) => String::from_iter(text.chars().rev()),
    . "charAt" (Str(text), Int(at)) => String::from_iter(text[offset(text, *at)?..].chars().take(1)),
    . "substring" (Str(text), Int(start)) => &text[offset(text, *start)?..],
    . "substring" (Str(text), Int(start), Int(end)) => {
        text.get(offset(text, *start)?..offset(text, *end)?).ok_or("the substring ends before it starts")?
    },
    . "indexOf" (Str(text), Str(part)) => index_of(text, part, 0)?,
    . "indexOf" (Str(text), Str(part), Int(from)) => index_of(text, part, *from)?,
    . "lastIndexOf" (Str(text), Str(part)) => position(text, text.rfind(&**part)),
    . "lastIndexOf" (Str(text), Str(part), Int(from)) => last_index_of(text, part, *from)?,
    . "replace" (Str(text), Str(old), Str(new)) => text.replace(&**old, new),
    . "replace" (Str(text), Str(old), Str(new), Int(most)) => text.replacen(&**old, new, limit(*most)),
    . "split" (Str(text), Str(separator)) => split(text, separator, usize::MAX),
    . "split" (Str(text), Str(separator), Int(most)) => split(text, separator, limit(*most)),
    . "join" (List(items)) => join(items, "")?,
    . "join" (List(items), Str(separator)) => join(items, separator)?,
    . "format" (Str(template), List(arguments)) => format::format(template, arguments, false)?,
    fn "strings.quote" (Str(text)) => format::quote(text, |_| true),
};

/// A negative limit is none.
pub(super) fn limit(most: i64) -> usize {
    most.try_into().unwrap_or(usize::MAX)
}

/// Where a character starts, or where the text ends.
fn offset(text: &str, at: i64) -> Outcome<usize> {
    let mut starts = text
        .char_indices()
        .map(|(start, _)| start)
        .chain([text.len()]);
    let found = at.try_into().ok().and_then(|at| starts.nth(at));
    found.ok_or_else(|| format!("index out of range: {at}").into())
}

fn position(text: &str, offset: Option<usize>) -> i64 {
    offset.map_or(-1, |offset| text[..offset].chars().count() as i64)
}

/// Where a search starts, or else its answer.
fn search_start(text: &str, part: &str, from: i64) -> Outcome<Result<usize, i64>> {
    match offset(text, from) {
        _ if part.is_empty() => Ok(Err(from)),
        Ok(start) if start < text.len() => Ok(Ok(start)),
        Err(error) if from < 0 => Err(error),
        _ => Ok(Err(-1)),
    }
}

fn index_of(text: &str, part: &str, from: i64) -> Outcome<i64> {
    let find = |start: usize| position(text, text[start..].find(part).map(|at| start + at));
    Ok(search_start(text, part, from)?.map_or_else(|answer| answer, find))
}

fn last_index_of(text: &str, part: &str, from: i64) -> Outcome<i64> {
    let find = |start: usize| {
        position(
            text,
            text[..text.floor_char_boundary(start + part.len())].rfind(part),
        )
    };
    Ok(search_start(text, part, from)?.map_or_else(|answer| answer, find))
}

/// An empty separator splits between characters.
fn split(text: &str, separator: &str, most: usize) -> Value {
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let starts = Vec::from_iter(text.char_indices().map(|(start, _)| start).take(most));
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(start, end)| &text[*start..end])
        .collect()
}

fn join(items: &[Value], separator: &str) -> Outcome<String> {
    let texts: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
    Ok(texts.ok_or("only strings can be joined")?.join(separator))
}
