//! Feeds a stream of JSON values to the builder. serde_json checks the syntax;
//! this only finds the tokens, because serde_json keeps no positions.

use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::START;
use super::builder::Builder;
use crate::{Error, Problem, Span, scalar};

/// Whether the text is JSON rather than YAML that opens with a flow map, or
/// that has JSON for its first document.
pub(super) fn is_stream(text: &str) -> bool {
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    text.trim_start().starts_with('{')
        && matches!(values.next(), Some(Ok(_)))
        && matches!(
            text[values.byte_offset()..].trim_start().chars().next(),
            None | Some('{')
        )
}

pub(super) fn read(text: &str, builder: &mut Builder) -> Result<(), Error> {
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut span = START;
    while let Some(value) = values.next() {
        value.map_err(|error| {
            let (line, column) = (error.line() as u32, error.column() as u32);
            syntax_problem(&error).at(Span {
                line,
                column,
                ..span
            })
        })?;
        for token in json_tokens(&text[span.start as usize..values.byte_offset()]) {
            span.end = span.start + token.len() as u32;
            feed(token, span, builder)?;
            span.start = span.end;
            span.column += token.chars().count() as u32;
            if token == "\n" {
                (span.line, span.column) = (span.line + 1, 1);
            }
        }
    }
    Ok(())
}

/// Splits JSON that is known to be valid into scalars, and single marks and spaces.
pub fn json_tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, text) = text.split_at_checked(token_length(text.as_bytes()))?;
        Some(token)
    })
}

fn token_length(rest: &[u8]) -> usize {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    if !rest.starts_with(b"\"") {
        return rest.iter().take_while(is_word).count().max(1);
    }
    let mut index = 1;
    while let Some(&byte) = rest.get(index).filter(|&&byte| byte != b'"') {
        index += if byte == b'\\' { 2 } else { 1 };
    }
    index + 1
}

fn feed(token: &str, span: Span, builder: &mut Builder) -> Result<(), Error> {
    match token {
        "{" => builder.open_map(span, None),
        "[" => builder.open_list(span, None),
        "}" | "]" => builder.close(span),
        "," | ":" | " " | "\t" | "\r" | "\n" => Ok(()),
        _ => builder.scalar(
            value(token).map_err(|problem| problem.at(span))?,
            span,
            None,
        ),
    }
}

fn value(token: &str) -> Result<Value, Problem> {
    match scalar::resolve(token)? {
        Some(value) => Ok(value),
        None => serde_json::from_str(token).map_err(|error| syntax_problem(&error)),
    }
}

fn syntax_problem(error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or(&message);
    Problem::Json(cause.to_owned())
}
