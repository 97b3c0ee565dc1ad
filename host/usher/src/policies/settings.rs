//! Reads a JSON Schema as a flat list of settings.

use serde_json::Value;

/// How many parts of a schema are read. A recursive one has no end.
const MAX_STEPS: usize = 10_000;
const MAX_DEPTH: usize = 8;

pub struct Setting {
    /// With its parents: `rules[].message`.
    pub name: String,
    /// Its type, in words.
    pub kind: String,
    pub required: bool,
    pub default: Option<Value>,
    /// Its description, then those of its choices.
    pub notes: Vec<String>,
}

/// Every setting, each followed by those inside it.
pub fn list(schema: &Value) -> Vec<Setting> {
    let mut reader = Reader {
        root: schema,
        steps: 0,
        settings: Vec::new(),
    };
    reader.members(schema, "", 0);
    reader.settings
}

struct Reader<'a> {
    root: &'a Value,
    steps: usize,
    settings: Vec<Setting>,
}

impl<'a> Reader<'a> {
    /// The schema and all that it refers to or offers as alternatives.
    fn forms(&mut self, schema: &'a Value, depth: usize) -> Vec<&'a Value> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Vec::new();
        }
        let reference = schema["$ref"]
            .as_str()
            .and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        let parts = ["allOf", "anyOf", "oneOf"]
            .into_iter()
            .flat_map(|key| items(&schema[key]));
        let mut forms = vec![schema];
        for part in reference.into_iter().chain(parts) {
            forms.extend(self.forms(part, depth + 1));
        }
        forms
    }

    fn members(&mut self, schema: &'a Value, prefix: &str, depth: usize) {
        let dot = if prefix.is_empty() { "" } else { "." };
        for form in self.forms(schema, depth) {
            for (key, member) in form["properties"].as_object().into_iter().flatten() {
                let name = format!("{prefix}{dot}{key}");
                let setting = Setting {
                    name: name.clone(),
                    kind: self.kind(member, 0),
                    required: items(&form["required"]).any(|required| required == key),
                    default: member
                        .get("default")
                        .filter(|value| !value.is_null())
                        .cloned(),
                    notes: self.notes(member),
                };
                self.settings.push(setting);
                self.members(member, &name, depth + 1);
            }
            for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
                if form[key].is_object() {
                    self.members(&form[key], &format!("{prefix}{suffix}"), depth + 1);
                }
            }
        }
    }

    fn kind(&mut self, schema: &'a Value, depth: usize) -> String {
        let mut words = Vec::new();
        for form in self.forms(schema, depth) {
            let choices = form.get("const").into_iter().chain(items(&form["enum"]));
            let choices: Vec<_> = choices
                .filter(|choice| !choice.is_null())
                .map(Value::to_string)
                .collect();
            if choices.is_empty() {
                let types = items(&form["type"])
                    .chain([&form["type"]])
                    .filter_map(Value::as_str);
                words.extend(types.filter_map(|name| self.word(name, form, depth)));
            }
            words.extend(choices);
        }
        words.dedup();
        if words.is_empty() {
            "any".to_owned()
        } else {
            words.join(" | ")
        }
    }

    fn word(&mut self, name: &str, form: &'a Value, depth: usize) -> Option<String> {
        let (container, inner) = match name {
            "null" => return None,
            "array" => ("list", &form["items"]),
            "object" if form["additionalProperties"].is_object() => {
                ("map", &form["additionalProperties"])
            }
            _ => return Some(name.to_owned()),
        };
        let inner = self.kind(inner, depth + 1);
        Some(if inner.contains(" | ") {
            format!("{container} of ({inner})")
        } else {
            format!("{container} of {inner}")
        })
    }

    fn notes(&mut self, schema: &'a Value) -> Vec<String> {
        let (choices, others): (Vec<_>, Vec<_>) =
            (self.forms(schema, 0).into_iter()).partition(|form| form.get("const").is_some());
        let own = others.iter().find_map(|form| form["description"].as_str());
        let choices = choices.iter().filter_map(|form| {
            Some(format!(
                "- {}: {}",
                form["const"],
                form["description"].as_str()?.replace('\n', "\n  ")
            ))
        });
        own.map(str::to_owned).into_iter().chain(choices).collect()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
