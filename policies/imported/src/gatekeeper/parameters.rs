//! A constraint's parameters, under its template's schema.

use usher_expressions::pattern;
use usher_sdk::pointer;
use usher_sdk::prelude::*;

use crate::document::{SPEC, items};

/// Fills in the schema's defaults, and refuses what the API server would.
pub fn check(parameters: &mut Value, schema: &Value, needs: Needs) -> Result<Needs, String> {
    let mut unknown = Vec::new();
    visit(parameters, schema, "/parameters", &mut unknown)?;
    let caution = |needs: Needs, path| {
        needs.caution(
            format!("/documents/0/spec{path}"),
            "the template has no such parameter",
        )
    };
    Ok(unknown.iter().fold(needs, caution))
}

fn visit(
    value: &mut Value,
    schema: &Value,
    path: &str,
    unknown: &mut Vec<String>,
) -> Result<(), String> {
    let properties = schema["properties"].as_object();
    if let Value::Object(members) = value {
        for (key, property) in properties.into_iter().flatten() {
            if let Some(default) = property.get("default") {
                members.entry(key).or_insert_with(|| default.clone());
            }
        }
    }
    if let Some(cause) = fault(value, schema) {
        return Err(format!("{SPEC}.{}: {cause}", pointer::to_field(path)));
    }
    match value {
        Value::Object(members) => {
            let others = &schema["additionalProperties"];
            let is_closed = properties.is_some()
                && others.is_null()
                && schema["x-kubernetes-preserve-unknown-fields"] != true;
            for (key, member) in members {
                let (own, path) = (schema["properties"].get(key), pointer::join(path, key));
                unknown.extend((is_closed && own.is_none()).then(|| path.clone()));
                visit(member, own.unwrap_or(others), &path, unknown)?;
            }
        }
        Value::Array(all) => {
            for (at, item) in all.iter_mut().enumerate() {
                visit(item, &schema["items"], &format!("{path}/{at}"), unknown)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// What is wrong with the value itself, whatever its members are.
fn fault(value: &Value, schema: &Value) -> Option<String> {
    let (own_type, size, bounds) = match value {
        Value::Null => return None,
        Value::Bool(_) => ("boolean", None, ["", ""]),
        Value::Number(it) => (
            if it.is_f64() { "number" } else { "integer" },
            it.as_f64(),
            ["minimum", "maximum"],
        ),
        Value::String(it) => (
            "string",
            Some(it.chars().count() as f64),
            ["minLength", "maxLength"],
        ),
        Value::Array(it) => ("array", Some(it.len() as f64), ["minItems", "maxItems"]),
        Value::Object(it) => (
            "object",
            Some(it.len() as f64),
            ["minProperties", "maxProperties"],
        ),
    };
    let wanted = schema["type"].as_str().unwrap_or(own_type);
    let [least, most] = bounds.map(|key| size.zip(schema[key].as_f64()));
    let mut required = items(&schema["required"]).iter().filter_map(Value::as_str);
    let absent = required.find(|key| value.is_object() && value.get(key).is_none());
    let is_unlike = |(text, source)| pattern::prepare(source).is_ok_and(|it| !it.is_match(text));
    let broken = match () {
        () if wanted != own_type && (wanted, own_type) != ("number", "integer") => "type",
        () if schema["enum"]
            .as_array()
            .is_some_and(|all| !all.contains(value)) =>
        {
            "enum"
        }
        () if least.is_some_and(|(size, bound)| size < bound) => bounds[0],
        () if most.is_some_and(|(size, bound)| size > bound) => bounds[1],
        () if value
            .as_str()
            .zip(schema["pattern"].as_str())
            .is_some_and(is_unlike) =>
        {
            "pattern"
        }
        () => return absent.map(|key| format!("the template requires `{key}`")),
    };
    Some(format!(
        "it does not meet the template's `{broken}: {}`",
        schema[broken]
    ))
}
