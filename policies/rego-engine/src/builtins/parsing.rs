//! JSON and YAML in a string, such as an annotation. Past a limit it is an error, not undefined.

use std::mem;

use serde_json::value::RawValue;
use usher_expressions::pattern::prepare;
use usher_manifest::{MAX_DEPTH, Problem, json_tokens};

use super::{Outcome, numeric};
use crate::Number;
use crate::Value::{self, Str};
use crate::evaluate::collect;
use crate::syntax::Collection;

/// Each escape in a JSON string, with the two halves of a surrogate pair as one.
const ESCAPE: &str = r"(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.";

builtins! {
    "json.unmarshal" (Str(it)) => is_json(it).then(|| json(it))?,
    "json.is_valid" (it) => it.as_str().is_some_and(is_json),
    "yaml.unmarshal" (Str(it)) => yaml(it)?,
    "yaml.is_valid" (it) => it.as_str().and_then(yaml).transpose().map(|it| Value::Bool(it.is_some())),
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

/// The value of valid JSON. Unlike `serde_json`, it keeps numbers as they are written.
fn json(text: &str) -> Outcome {
    // What has been read in each enclosing array or object, and in the innermost.
    let (mut outer, mut items) = (Vec::new(), Vec::new());
    for token in json_tokens(text) {
        match token {
            "," | ":" | " " | "\t" | "\r" | "\n" => {}
            "[" | "{" if outer.len() == MAX_DEPTH => return Err(Problem::TooDeep.to_string()),
            "[" | "{" => outer.push(mem::take(&mut items)),
            "]" | "}" => {
                let kind = if token == "]" {
                    Collection::Array
                } else {
                    Collection::Object
                };
                let members = mem::replace(&mut items, outer.pop().unwrap_or_default());
                items.push(collect(kind, members));
            }
            _ => items.push(scalar(token).ok_or("a JSON value cannot be read")??),
        }
    }
    Ok(items.pop().unwrap_or_default())
}

fn scalar(text: &str) -> Option<Outcome> {
    numeric(text, Number::parse_any).or_else(|| {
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
