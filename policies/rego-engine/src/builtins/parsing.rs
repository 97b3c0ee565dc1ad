//! JSON and YAML in a string, such as an annotation. What OPA reads is never undefined here.

use serde::de::IgnoredAny;
use serde_json::Deserializer;
use usher_expressions::pattern::prepare;
use usher_manifest::{MAX_DEPTH, Problem};

use super::{Outcome, numeric};
use crate::Number;
use crate::Value::{self, Str};

/// Each escape in a JSON string, with the two halves of a surrogate pair as one.
const ESCAPE: &str = r"(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.";

builtins! {
    "json.unmarshal" (Str(it)) => is_json(it).then(|| json(&mut &**it, 0))?,
    "json.is_valid" (it) => it.as_str().is_some_and(is_json),
    "yaml.unmarshal" (Str(it)) => yaml(it)?,
    "yaml.is_valid" (it) => it.as_str().and_then(yaml).transpose().map(|it| Value::Bool(it.is_some())),
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Takes the next value off valid JSON. Unlike `serde_json`, it keeps numbers as they are written.
fn json(rest: &mut &str, depth: usize) -> Outcome {
    const BETWEEN: [char; 6] = [' ', '\t', '\r', '\n', ',', ':'];
    *rest = rest.trim_start_matches(BETWEEN);
    let is_object = rest.starts_with('{');
    let Some(inside) = rest.strip_prefix(['[', '{']) else {
        return scalar(rest).unwrap_or_else(|| Err("a JSON value cannot be read".to_owned()));
    };
    if depth == MAX_DEPTH {
        return Err(Problem::TooDeep.to_string());
    }
    let mut items = Vec::new();
    *rest = inside;
    *rest = loop {
        match rest.trim_start_matches(BETWEEN).strip_prefix([']', '}']) {
            Some(after) => break after,
            None => items.push(json(rest, depth + 1)?),
        }
    };
    Ok(match is_object {
        true => Value::object(
            items
                .as_chunks()
                .0
                .iter()
                .map(|[key, it]| (key, it.clone())),
        ),
        false => Value::array(items),
    })
}

fn scalar(rest: &mut &str) -> Option<Outcome> {
    let mut stream = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    stream.next()?.ok()?;
    let text;
    (text, *rest) = rest.split_at(stream.byte_offset());
    numeric(text, Number::parse).or_else(|| {
        let json = serde_json::from_str(text).ok();
        let json = json.or_else(|| serde_json::from_str(&without_half_pairs(text)?).ok())?;
        Some(Ok(Value::of_json(&json)))
    })
}

/// Go reads half of a surrogate pair as U+FFFD.
fn without_half_pairs(string: &str) -> Option<String> {
    const REPLACEMENT: &str = r"\ufffd";
    let mut mended = string.to_owned();
    for escape in prepare(ESCAPE).ok()?.ranges(string, usize::MAX) {
        if escape.len() == REPLACEMENT.len() {
            mended.replace_range(escape, REPLACEMENT);
        }
    }
    Some(mended)
}

/// None if the text is not YAML.
fn yaml(text: &str) -> Option<Outcome> {
    match usher_manifest::read_value(text).map_err(|error| error.problem) {
        Ok(value) => Some(Ok(Value::of_json(&value))),
        Err(
            limit @ (Problem::TooLarge
            | Problem::TooDeep
            | Problem::TooManyItems(_)
            | Problem::TooManyAliases
            | Problem::MergedSecret),
        ) => Some(Err(limit.to_string())),
        Err(_) => None,
    }
}
