//! JSON as CEL sees it through a schema.

use std::collections::BTreeMap;

use usher_cel::{Map, Value};
use usher_sdk::prelude::Value as Json;

use crate::formats;
use crate::walk::{identity, items, member};

const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// A set or a keyed list is equal in any order, so it is put in that of the value `like`.
pub fn convert(json: &Json, schema: &Json, like: &Json) -> Value {
    match json {
        Json::Number(number) => match (schema["type"].as_str(), number.as_f64()) {
            (Some("number"), Some(number)) => Value::Double(number),
            (Some("integer"), Some(whole)) if !number.is_i64() => Value::Int(whole as i64),
            _ => Value::of_json(json),
        },
        Json::String(text) => (schema["format"]
            .as_str()
            .and_then(|it| formats::convert(it, text)))
        .unwrap_or_else(|| text.as_str().into()),
        Json::Array(list) => {
            let order = BTreeMap::from_iter(
                items(like)
                    .iter()
                    .enumerate()
                    .filter_map(|(at, it)| Some((identity(schema, it)?, at))),
            );
            let place = |(at, item): (usize, &Json)| {
                identity(schema, item)
                    .and_then(|it| order.get(&it).copied())
                    .unwrap_or(at)
            };
            let mut placed = Vec::from_iter(list.iter().enumerate().map(|it| (place(it), it.1)));
            placed.sort_by_key(|it| it.0);
            placed
                .into_iter()
                .map(|(at, item)| convert(item, &schema["items"], &like[at]))
                .collect()
        }
        Json::Object(members) => {
            let mut fields = Vec::new();
            for (key, json) in members {
                let value = convert(json, member(schema, key), &like[key]);
                if schema["properties"].get(key).is_none() {
                    fields.push((key.clone(), value));
                } else if !json.is_null() {
                    fields.extend(
                        RESERVED
                            .contains(&key.as_str())
                            .then(|| (format!("__{key}__"), value.clone())),
                    );
                    fields.push((escape(key), value));
                }
            }
            Map::from_iter(
                fields
                    .iter()
                    .map(|(key, value)| (key.as_str(), value.clone())),
            )
            .into()
        }
        _ => Value::of_json(json),
    }
}

fn escape(field: &str) -> String {
    let escapes = [
        ("__", "__underscores__"),
        (".", "__dot__"),
        ("-", "__dash__"),
        ("/", "__slash__"),
    ];
    escapes
        .iter()
        .fold(field.to_owned(), |field, (text, escape)| {
            field.replace(text, escape)
        })
}
