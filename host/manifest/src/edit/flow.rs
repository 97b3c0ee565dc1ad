//! Values on one line, between braces and brackets.

use serde_json::Value;

use crate::write::inline;

/// YAML in flow style, which is also JSON if asked.
pub(super) fn value(value: &Value, json: bool) -> String {
    match value {
        Value::Object(map) => {
            let members: Vec<_> = map
                .iter()
                .map(|(key, value)| member(key, value, json))
                .collect();
            format!("{{{}}}", members.join(", "))
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| self::value(item, json)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::String(text) => string(text, json),
        other => other.to_string(),
    }
}

pub(super) fn member(key: &str, value: &Value, json: bool) -> String {
    format!("{}: {}", string(key, json), self::value(value, json))
}

pub(super) fn string(text: &str, quoted: bool) -> String {
    match inline(text) {
        plain
            if plain == text && (quoted || text.contains([',', '[', ']', '{', '}', ':', '?'])) =>
        {
            Value::from(text).to_string()
        }
        written => written,
    }
}
