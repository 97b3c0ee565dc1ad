//! What the API server does to a custom resource before any webhook: it prunes it and defaults it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};
use usher_contract::pointer;

use crate::defaults::Fields;
use crate::schema::{Fault, FaultKind, closest};

const OWN_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// One served version of a CustomResourceDefinition.
pub struct Definition {
    /// Its `openAPIV3Schema`, less the prose.
    pub schema: Value,
    pub plural: String,
    pub is_namespaced: bool,
    /// Whether `status` is written only through its subresource.
    has_status: bool,
}

/// CustomResourceDefinitions, by group and kind, then version.
#[derive(Default)]
pub struct Definitions(HashMap<[String; 2], Vec<(String, Arc<Definition>)>>);

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Definitions {
    /// It replaces an earlier one for the same kind.
    pub fn add(&mut self, mut crd: Value) {
        let Some(spec) = crd.get_mut("spec") else {
            return;
        };
        let key = [&spec["group"], &spec["names"]["kind"]].map(|it| text(it).to_owned());
        let is_namespaced = spec["scope"] != "Cluster";
        let plural = text(&spec["names"]["plural"]).to_owned();
        let mut served = Vec::new();
        spec.each("versions/*", &mut |version| {
            if version["served"] == true
                && let Some(schema) = version.pointer_mut("/schema/openAPIV3Schema")
            {
                let mut schema = schema.take();
                drop_prose(&mut schema);
                let has_status = version["subresources"]["status"].is_object();
                served.push((
                    text(&version["name"]).to_owned(),
                    Arc::new(Definition {
                        schema,
                        plural: plural.clone(),
                        is_namespaced,
                        has_status,
                    }),
                ));
            }
        });
        if !served.is_empty() {
            self.0.insert(key, served);
        }
    }

    /// None if the kind's CRD is not at hand. A fault if it does not serve this version.
    pub fn get(
        &self,
        group: &str,
        version: &str,
        kind: &str,
    ) -> Option<Result<&Arc<Definition>, Fault>> {
        let served = self.0.get(&[group, kind].map(str::to_owned))?;
        let found = served.iter().find(|(name, _)| name == version);
        Some(found.map(|it| &it.1).ok_or_else(|| {
            let names = Vec::from_iter(served.iter().map(|(name, _)| name.as_str()));
            let message = format!(
                "the CRD of {kind} does not serve {version}; use {}",
                names.join(" or ")
            );
            Fault::new(FaultKind::UnknownKind, "/apiVersion", message)
        }))
    }
}

/// Descriptions are most of a schema's size.
fn drop_prose(schema: &mut Value) {
    for (key, member) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), member) {
            ("description" | "example", member) => *member = Value::Null,
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(drop_prose),
            ("items" | "additionalProperties", member) => drop_prose(member),
            _ => {}
        }
    }
    if let Value::Object(members) = schema {
        members.retain(|_, member| !member.is_null());
    }
}

impl Definition {
    /// Prunes and defaults an object, and returns a fault for each field that was unknown.
    pub fn decode(&self, object: &mut Value) -> Vec<Fault> {
        let mut walk = Walk::default();
        walk.value(object, &self.schema, true, false);
        walk.unknown
    }

    /// Gives an object the status that it is validated and stored with.
    pub fn keep_status(&self, object: &mut Value, old: Option<&Value>) {
        if self.has_status {
            object.remove("status");
            if let Some(status) = old.and_then(|it| it.get("status")) {
                object.fill("status", status.clone());
            }
        }
    }
}

#[derive(Default)]
struct Walk {
    path: String,
    unknown: Vec<Fault>,
}

impl Walk {
    /// The items of a list that `is_open` keep their unknown fields too.
    fn value(&mut self, value: &mut Value, schema: &Value, is_root: bool, is_open: bool) {
        let is_open = is_open || schema["x-kubernetes-preserve-unknown-fields"] == true;
        match value {
            Value::Object(members) if schema["type"] == "object" || is_root => {
                let is_resource = is_root || schema["x-kubernetes-embedded-resource"] == true;
                self.members(members, schema, is_resource, is_open);
            }
            Value::Array(items) if schema["items"].is_object() => {
                for (at, item) in items.iter_mut().enumerate() {
                    default_null(item, &schema["items"]);
                    self.below(&at.to_string(), |walk| {
                        walk.value(item, &schema["items"], false, is_open)
                    });
                }
            }
            _ => {}
        }
    }

    fn members(
        &mut self,
        members: &mut Map<String, Value>,
        schema: &Value,
        is_resource: bool,
        is_open: bool,
    ) {
        let fields = || schema["properties"].as_object().into_iter().flatten();
        for (key, field) in fields() {
            if let Some(default) = field.get("default")
                && !members.contains_key(key)
            {
                members.insert(key.clone(), default.clone());
            }
        }
        members.retain(|key, member| {
            if is_resource && OWN_FIELDS.contains(&key.as_str()) {
                return true;
            }
            let Some(field) = schema["properties"]
                .get(key)
                .or(schema.get("additionalProperties"))
            else {
                if !is_open {
                    let message = match closest(key, fields().map(|it| it.0.as_str())) {
                        Some(name) => format!("unknown field; did you mean `{name}`?"),
                        None => {
                            "unknown field; the CRD does not have it, so it is dropped".to_owned()
                        }
                    };
                    self.unknown.push(Fault::new(
                        FaultKind::UnknownField,
                        pointer::join(&self.path, key),
                        message,
                    ));
                }
                return is_open;
            };
            default_null(member, field);
            self.below(key, |walk| walk.value(member, field, false, false));
            !member.is_null() || field["nullable"] == true || !field.is_object()
        });
    }

    fn below(&mut self, key: &str, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        pointer::push(&mut self.path, key);
        visit(self);
        self.path.truncate(length);
    }
}

fn default_null(value: &mut Value, schema: &Value) {
    if value.is_null() && schema["nullable"] != true {
        *value = schema["default"].clone();
    }
}
