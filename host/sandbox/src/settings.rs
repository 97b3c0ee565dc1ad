//! Checks settings against a module's schema.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;
use usher_contract::pointer;

use crate::LoadError;

pub(crate) fn check(schema: &Value, settings: &Value) -> Result<(), LoadError> {
    if schema.is_null() {
        return Ok(());
    }
    let validator =
        jsonschema::validator_for(schema).map_err(|error| LoadError::Schema(error.to_string()))?;
    let faults: Vec<String> = (validator.iter_errors(settings))
        .map(|error| {
            let path = error.instance_path().as_str();
            let field = pointer::to_field(&format!("/settings{path}"));
            match error.kind() {
                ValidationErrorKind::AdditionalProperties { unexpected } => {
                    let known = known_keys(schema, error.schema_path().as_str());
                    format!("{field}: unknown key {}; {known}", unexpected.join(", "))
                }
                ValidationErrorKind::FalseSchema => format!("{field}: unknown key in {settings}"),
                _ => format!("{field}: {error}"),
            }
        })
        .collect();
    match faults.is_empty() {
        true => Ok(()),
        false => Err(LoadError::Settings(faults.join("; "))),
    }
}

/// The properties beside the `additionalProperties` keyword that refused a key.
fn known_keys(schema: &Value, keyword: &str) -> String {
    let parent = keyword
        .rsplit_once('/')
        .and_then(|(parent, _)| schema.pointer(parent));
    let properties = parent.and_then(|parent| parent["properties"].as_object());
    let keys: Vec<&str> = properties
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str())
        .collect();
    match keys.is_empty() {
        true => "it takes none".to_owned(),
        false => format!("expected one of {}", keys.join(", ")),
    }
}
