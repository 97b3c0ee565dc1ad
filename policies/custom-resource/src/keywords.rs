//! The keywords of OpenAPI that a CRD may use.

use std::collections::BTreeSet;

use usher_expressions::pattern;
use usher_sdk::prelude::*;
use usher_sdk::{label, pointer};

use crate::formats;
use crate::walk::{Site, identity, items};

/// Each has a pointer and a message.
#[derive(Default)]
pub struct Found {
    pub faults: Vec<(String, String)>,
    pub unchecked: Vec<(String, String)>,
    /// Whether a value has the wrong type, or a required one is missing.
    pub is_malformed: bool,
}

impl Found {
    fn deny(&mut self, site: &Site, message: String) {
        self.faults.push((site.path.clone(), message));
    }
}

pub fn check(site: &Site, found: &mut Found) {
    let Site { schema, value, .. } = *site;
    if site.is_unchanged {
        return;
    }
    if let Some(wanted) = wanted_type(schema, value) {
        found.is_malformed = true;
        let advice = if wanted == "a string" && (value.is_number() || value.is_boolean()) {
            "; put it in quotes"
        } else {
            ""
        };
        return found.deny(site, format!("must be {wanted}{advice}"));
    }
    let allowed = items(&schema["enum"]);
    let is_value = |it: &Value| it == value || it.is_number() && it.as_f64() == value.as_f64();
    if !allowed.is_empty() && !allowed.iter().any(is_value) {
        found.deny(
            site,
            format!(
                "use one of {}",
                Vec::from_iter(allowed.iter().map(Value::to_string)).join(", ")
            ),
        );
    }
    match value {
        Value::Null => return,
        Value::Bool(_) => {}
        Value::Number(number) => check_number(site, number.as_f64().unwrap_or_default(), found),
        Value::String(text) => check_text(site, text, found),
        Value::Array(list) => check_list(site, list, found),
        Value::Object(members) => {
            check_size(site, members.len(), "Properties", "fields", found);
            check_members(site, found);
        }
    }
    check_alternatives(site, found);
    site.each_child(|child| check(child, found));
}

/// What the value should be, if it is not.
fn wanted_type(schema: &Value, value: &Value) -> Option<&'static str> {
    let is_whole = value
        .as_f64()
        .is_some_and(|it| it.fract() == 0.0 && it.abs() < 9.3e18);
    let (fits, wanted) = match schema["type"].as_str() {
        _ if value.is_null() && schema["nullable"] == true => return None,
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (is_whole || value.is_string(), "a whole number or a string")
        }
        Some("array") => (value.is_array(), "a list"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("integer") => (is_whole, "a whole number"),
        Some("number") => (value.is_number(), "a number"),
        Some("object") => (value.is_object(), "a map"),
        // The API server lets a list pass for a string that has a format.
        Some("string") if value.is_array() && schema["format"].is_string() => return None,
        Some("string") => (value.is_string(), "a string"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

fn check_number(site: &Site, number: f64, found: &mut Found) {
    let schema = site.schema;
    for (key, flag, sign, words) in [
        (
            "minimum",
            "exclusiveMinimum",
            1.0,
            ["at least", "more than"],
        ),
        (
            "maximum",
            "exclusiveMaximum",
            -1.0,
            ["at most", "less than"],
        ),
    ] {
        let is_exclusive = schema[flag] == true;
        if let Some(bound) = schema[key].as_f64()
            && ((number - bound) * sign < 0.0 || is_exclusive && number == bound)
        {
            found.deny(
                site,
                format!("use {} {bound}", words[usize::from(is_exclusive)]),
            );
        }
    }
    if let Some(step) = schema["multipleOf"].as_f64()
        && (number / step - (number / step).round()).abs() > 1e-9
    {
        found.deny(site, format!("use a multiple of {step}"));
    }
}

fn check_text(site: &Site, text: &str, found: &mut Found) {
    check_size(site, text.chars().count(), "Length", "characters", found);
    if let Some(source) = site.schema["pattern"].as_str() {
        match pattern::prepare(source) {
            Ok(pattern) if pattern.is_match(text) => {}
            Ok(_) => found.deny(site, format!("must match {source}")),
            Err(cause) => found.unchecked.push((
                site.path.clone(),
                format!("its pattern was not checked: {cause}"),
            )),
        }
    }
    if let Some(format) = site.schema["format"]
        .as_str()
        .filter(|it| !formats::conforms(it, text))
    {
        found.deny(site, format!("must have the format {format}"));
    }
}

fn check_size(site: &Site, size: usize, keyword: &str, noun: &str, found: &mut Found) {
    let bound = |side: &str| site.schema[[side, keyword].concat()].as_u64();
    if let Some(least) = bound("min").filter(|it| (size as u64) < *it) {
        found.deny(
            site,
            format!("it has {size} {noun}, and needs at least {least}"),
        );
    }
    if let Some(most) = bound("max").filter(|it| size as u64 > *it) {
        found.deny(
            site,
            format!("it has {size} {noun}, and may have at most {most}"),
        );
    }
}

fn check_list(site: &Site, list: &[Value], found: &mut Found) {
    check_size(site, list.len(), "Items", "items", found);
    let mut seen = BTreeSet::new();
    for (at, item) in list.iter().enumerate() {
        if let Some(name) = identity(site.schema, item).filter(|it| !seen.insert(it.clone())) {
            found.faults.push((
                format!("{}/{at}", site.path),
                format!("{name:.200} is listed twice: change or remove one"),
            ));
        }
    }
}

fn check_members(site: &Site, found: &mut Found) {
    let is_embedded = site.schema["x-kubernetes-embedded-resource"] == true;
    let own = ["apiVersion", "kind"].into_iter().filter(|_| is_embedded);
    for key in items(&site.schema["required"])
        .iter()
        .filter_map(Value::as_str)
        .chain(own)
    {
        if site.value.get(key).is_none() {
            found.is_malformed = true;
            found.faults.push((
                pointer::join(&site.path, key),
                format!("set {key}: it is required"),
            ));
        }
    }
    if !is_embedded {
        return;
    }
    let is_version = |it: &str| !it.is_empty() && it.matches('/').count() <= 1;
    let is_kind =
        |it: &str| label::is_dns_label(&it.to_lowercase()) && it.starts_with(char::is_alphabetic);
    for (key, is_valid) in [
        ("apiVersion", is_version as fn(&str) -> bool),
        ("kind", is_kind),
    ] {
        if site
            .value
            .get(key)
            .is_some_and(|it| !it.as_str().is_some_and(is_valid))
        {
            found.faults.push((
                pointer::join(&site.path, key),
                format!("this is not a valid {key}"),
            ));
        }
    }
    for place in ["/metadata", "/metadata/labels", "/metadata/annotations"] {
        if site
            .value
            .pointer(place)
            .is_some_and(|it| !it.is_object() && !it.is_null())
        {
            found
                .faults
                .push((format!("{}{place}", site.path), "must be a map".to_owned()));
        }
    }
    for (key, value) in site.value["metadata"]["labels"]
        .as_object()
        .into_iter()
        .flatten()
    {
        if let Err(cause) =
            label::check_key(key).and(label::check_value(value.as_str().unwrap_or_default()))
        {
            found.faults.push((
                pointer::join(&format!("{}/metadata/labels", site.path), key),
                cause,
            ));
        }
    }
}

fn check_alternatives(site: &Site, found: &mut Found) {
    let objection = |schema: &Value| {
        let mut own = Found::default();
        check(
            &Site {
                schema,
                old: None,
                ..site.clone()
            },
            &mut own,
        );
        own.faults
            .into_iter()
            .next()
            .map(|(path, message)| match &path[site.path.len()..] {
                "" => message,
                below => format!("{}: {message}", pointer::to_field(below)),
            })
    };
    for schema in items(&site.schema["allOf"]) {
        check(
            &Site {
                schema,
                ..site.clone()
            },
            found,
        );
    }
    for keyword in ["anyOf", "oneOf"] {
        let forms = items(&site.schema[keyword]);
        let objections = Vec::from_iter(forms.iter().filter_map(objection));
        match forms.len() - objections.len() {
            0 if !forms.is_empty() => found.deny(
                site,
                format!("it fits none of its forms: {}", objections.join("; or ")),
            ),
            fitting @ 2.. if keyword == "oneOf" => found.deny(
                site,
                format!("it fits {fitting} of its forms, and must fit exactly one"),
            ),
            _ => {}
        }
    }
    if let Some(form) = site.schema.get("not").filter(|it| objection(it).is_none()) {
        found.deny(site, format!("it must not fit {:.200}", form.to_string()));
    }
}
