//! Feeds YAML to the builder.

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use serde_json::Value;

use super::builder::{Anchor, Builder};
use crate::{Error, Problem, Span, scalar};

pub(super) fn read(text: &str, builder: &mut Builder) -> Result<(), Error> {
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, place) = event.map_err(syntax_error)?;
        let span = span(&place.start, &place.end);
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                if plain && tag.is_none() && value == "<<" {
                    builder.merge_key(span, anchor(anchor_id))?;
                } else {
                    let value = resolve(&value, plain, tag.as_deref())
                        .map_err(|problem| problem.at(span))?;
                    builder.scalar(value, span, anchor(anchor_id))?;
                }
            }
            Event::SequenceStart { anchor_id, .. } => builder.open_list(span, anchor(anchor_id))?,
            Event::MappingStart { anchor_id, .. } => builder.open_map(span, anchor(anchor_id))?,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => builder.close(span)?,
            Event::Alias { anchor_id, .. } => builder.alias(anchor_id, span)?,
            _ => {}
        }
    }
    Ok(())
}

fn anchor(id: usize) -> Anchor {
    (id != 0).then_some(id)
}

/// The size limit keeps every offset within a `u32`.
fn span(start: &Marker, end: &Marker) -> Span {
    let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default() as u32;
    Span {
        line: start.line() as u32,
        column: start.col() as u32 + 1,
        start: offset(start),
        end: offset(end),
    }
}

fn syntax_error(error: ScanError) -> Error {
    let problem = match error.kind() {
        ErrorKind::RecursionLimitExceeded => Problem::TooDeep,
        _ => Problem::Yaml(error.info()),
    };
    problem.at(span(error.marker(), error.marker()))
}

fn resolve(text: &str, plain: bool, tag: Option<&Tag>) -> Result<Value, Problem> {
    let Some(tag) = tag else {
        let typed = if plain { scalar::resolve(text)? } else { None };
        return Ok(typed.unwrap_or_else(|| text.into()));
    };
    let name = tag
        .suffix_in_namespace("tag:yaml.org,2002:")
        .unwrap_or_default();
    let value = match &*name {
        "null" => scalar::resolve(text)?.filter(Value::is_null),
        "bool" => scalar::resolve(text)?.filter(Value::is_boolean),
        "int" | "float" => scalar::resolve(text)?.filter(Value::is_number),
        "binary" => binary(text),
        _ => Some(text.into()),
    };
    value.ok_or_else(|| Problem::Tag(name.into_owned()))
}

fn binary(text: &str) -> Option<Value> {
    let bytes = BASE64_STANDARD
        .decode(text.replace(['\r', '\n'], ""))
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}
