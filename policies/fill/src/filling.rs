//! Walks an example beside what is written, and edits what is missing.

use serde_json::Map;
use usher_sdk::prelude::*;

/// Maps whose members exclude each other, so that they are filled whole or not at all.
const WHOLE: [&str; 10] = [
    "appArmorProfile",
    "exec",
    "grpc",
    "httpGet",
    "os",
    "postStart",
    "preStop",
    "seccompProfile",
    "tcpSocket",
    "windowsOptions",
];

/// The fields that tell the entries of a list apart. There are none if it has no key.
pub fn keys_of(list: &str) -> &'static [&'static str] {
    match list {
        "env" | "imagePullSecrets" | "options" | "resourceClaims" | "schedulingGates"
        | "sysctls" | "volumes" => &["name"],
        "hostAliases" => &["ip"],
        "readinessGates" => &["conditionType"],
        "resizePolicy" => &["resourceName"],
        "tolerations" => &["key", "effect"],
        "topologySpreadConstraints" => &["topologyKey"],
        "volumeMounts" => &["mountPath"],
        _ => &[],
    }
}

/// What a place held before this request.
#[derive(Clone, Copy)]
pub enum Past<'a> {
    /// It is being created.
    New,
    /// What is stored there, and what `kubectl apply` last sent for it.
    Stored(Node<'a>, &'a Value),
}

impl<'a> Past<'a> {
    pub fn of(stored: Option<Node<'a>>, applied: &'a Value) -> Self {
        stored.map_or(Self::New, |it| Self::Stored(it, applied))
    }

    pub fn is_new(self) -> bool {
        matches!(self, Self::New)
    }

    pub fn get(self, key: &str) -> Self {
        match self {
            Self::New => self,
            Self::Stored(stored, applied) => Self::Stored(stored.get(key), &applied[key]),
        }
    }

    /// The entry of a list that has this name. One that the list lacks is new.
    pub fn named(self, name: &str) -> Self {
        self.entry(&["name"], &|_| name).unwrap_or(Self::New)
    }

    /// The stored entry of a list that has these values at its keys.
    pub fn entry<'k>(self, keys: &[&str], wanted: &dyn Fn(&str) -> &'k str) -> Option<Self> {
        let Self::Stored(stored, applied) = self else {
            return None;
        };
        let stored = stored
            .items()
            .find(|it| keys.iter().all(|key| it.get(key).text() == wanted(key)))?;
        let mut applied = applied.as_array().into_iter().flatten();
        let applied = applied.find(|it| keys.iter().all(|key| text(&it[key]) == wanted(key)));
        Some(Self::Stored(stored, applied.unwrap_or(&Value::Null)))
    }

    /// What goes where nothing is written. A value that its author wrote and now takes out gives way to the example.
    pub fn value(self, example: &Value) -> Option<Value> {
        match self {
            Self::Stored(stored, _) if !stored.exists() => None,
            Self::Stored(stored, Value::Null) => Some(stored.to_value()),
            _ => Some(example.clone()),
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Labels and annotations, without those that `other` has.
pub fn without(mut metadata: Map<String, Value>, other: &Map<String, Value>) -> Map<String, Value> {
    for (field, entries) in &mut metadata {
        if let Value::Object(entries) = entries {
            entries.retain(|key, _| other.get(field).is_none_or(|it| it.get(key).is_none()));
        }
    }
    metadata
}

/// Whether a value at a path would clash with what is written.
type Clashes<'a> = &'a dyn Fn(&[&str], &Value) -> bool;

pub struct Filling<'a> {
    reply: &'a mut Reply,
    clashes: Clashes<'a>,
    path: Vec<&'a str>,
}

impl<'a> Filling<'a> {
    pub fn new(reply: &'a mut Reply, clashes: Clashes<'a>) -> Self {
        Self {
            reply,
            clashes,
            path: Vec::new(),
        }
    }

    pub fn map(&mut self, example: &'a Map<String, Value>, written: Node, past: Past) {
        for (key, example) in example {
            let (written, past) = (written.get(key), past.get(key));
            self.path.push(key);
            match example {
                Value::Object(members) if written.is_object() && !WHOLE.contains(&&**key) => {
                    self.map(members, written, past)
                }
                Value::Array(entries) if written.is_array() && !keys_of(key).is_empty() => {
                    for entry in self.entries(entries, written, past) {
                        self.reply.append(written, entry);
                    }
                }
                _ if !written.exists() || written.is_array() && written.is_empty() => {
                    if let Some(value) = self.missing(key, example, written, past) {
                        self.reply.set(written, value);
                    }
                }
                _ => {}
            }
            self.path.pop();
        }
    }

    /// What goes in a field that is not written, if anything does.
    fn missing(
        &mut self,
        field: &str,
        example: &'a Value,
        written: Node,
        past: Past,
    ) -> Option<Value> {
        let value = match example {
            Value::Object(members) if !members.is_empty() && !WHOLE.contains(&field) => {
                let mut filled = Map::new();
                for (key, example) in members {
                    self.path.push(key);
                    let value = self.missing(key, example, written, past.get(key));
                    filled.extend(value.map(|it| (key.clone(), it)));
                    self.path.pop();
                }
                (!filled.is_empty()).then(|| filled.into())
            }
            Value::Array(entries) if !keys_of(field).is_empty() => {
                let entries = self.entries(entries, written, past);
                return (!entries.is_empty()).then(|| entries.into());
            }
            _ => past.value(example),
        };
        value.filter(|it| !(self.clashes)(&self.path, it))
    }

    /// The entries that a list with a key lacks.
    fn entries(&self, example: &[Value], written: Node, past: Past) -> Vec<Value> {
        let keys = keys_of(self.path.last().copied().unwrap_or_default());
        let lacking = |example: &Value| {
            let wanted = |key: &str| text(&example[key]);
            if written
                .items()
                .any(|it| keys.iter().all(|key| it.get(key).text() == wanted(key)))
            {
                return None;
            }
            let past = if past.is_new() {
                past
            } else {
                past.entry(keys, &wanted)?
            };
            past.value(example)
                .filter(|it| !(self.clashes)(&self.path, it))
        };
        let mut entries = Vec::from_iter(example.iter().filter_map(lacking));
        // Another order would be another template.
        if let Past::Stored(stored, _) = past {
            let is_it = |it: Node, entry: &Value| {
                keys.iter()
                    .all(|key| it.get(key).text() == text(&entry[key]))
            };
            entries.sort_by_cached_key(|entry| stored.items().position(|it| is_it(it, entry)));
        }
        entries
    }
}
