//! Whether a kind has the fields that a rule names.

use serde_json::Value;
use usher_contract::{EACH, PRESENCE, pointer};

use super::inspect::closest;
use super::table::Type;

/// The fields of one version of a kind.
#[derive(Clone)]
pub struct Schema(Source);

#[derive(Clone)]
enum Source {
    BuiltIn(String),
    /// A CustomResourceDefinition's `openAPIV3Schema`. Null if it is not at hand.
    Custom(Value),
}

/// A field that a kind does not have.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct NoSuchField {
    /// The part of the path that the kind does have.
    pub parent: String,
    pub name: String,
    /// The field that was probably meant.
    pub likely: Option<String>,
}

/// The type of one place in an object.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Known(&'a Type),
    Custom(&'a Value),
}

enum Step<'a> {
    Into(Shape<'a>),
    /// Anything may lie below.
    Open,
    /// These are the fields that there are.
    Missing(Vec<&'a str>),
}

impl Schema {
    /// The schema of one of Kubernetes' own kinds.
    pub fn built_in(api_version: &str, kind: &str) -> Option<Self> {
        let name = format!("{api_version}/{kind}");
        Type::named(&name).map(|_| Self(Source::BuiltIn(name)))
    }

    /// A custom resource's. With a null schema, only `metadata` is known.
    pub fn custom(open_api: Value) -> Self {
        Self(Source::Custom(open_api))
    }

    /// Whether anything is known of the fields outside `metadata`.
    pub fn is_known(&self) -> bool {
        !matches!(&self.0, Source::Custom(Value::Null))
    }

    /// Follows a declared path, which may have wildcards.
    pub fn check(&self, path: &str) -> Result<(), NoSuchField> {
        let first = pointer::segments(path).next().unwrap_or_default();
        let known = match (&self.0, &*first) {
            (Source::BuiltIn(name), _) => Type::named(name),
            // Every kind has the same of these, whatever its CRD says.
            (_, "apiVersion" | "kind" | "metadata") => Type::named("v1/ConfigMap"),
            (Source::Custom(schema), _) => return follow(Shape::Custom(schema), path),
        };
        known.map_or(Ok(()), |known| follow(Shape::Known(&known), path))
    }
}

fn follow(mut shape: Shape<'_>, path: &str) -> Result<(), NoSuchField> {
    let mut parent = String::new();
    for key in pointer::segments(path).take_while(|key| key != PRESENCE) {
        shape = match shape.step(&key) {
            Step::Into(shape) => shape,
            Step::Open => return Ok(()),
            Step::Missing(fields) => {
                let likely = closest(&key, fields.into_iter()).map(str::to_owned);
                let name = key.into_owned();
                return Err(NoSuchField {
                    parent,
                    name,
                    likely,
                });
            }
        };
        pointer::push(&mut parent, &key);
    }
    Ok(())
}

impl<'a> Shape<'a> {
    fn step(self, key: &str) -> Step<'a> {
        let is_any = key == "*" || key == EACH;
        // Any other key of a list is a value that is looked for in it.
        let is_item = is_any || pointer::index(key).is_some();
        match self {
            Self::Known(Type::List(item)) if is_item => Step::Into(Self::Known(item)),
            Self::Known(Type::Map(value)) if key != EACH => Step::Into(Self::Known(value)),
            Self::Known(Type::Struct(known)) if !is_any => match known.field(key) {
                Some(field) => Step::Into(Self::Known(&field.shape)),
                None => Step::Missing(known.fields().map(|field| field.name).collect()),
            },
            Self::Known(Type::Scalar(_)) if !is_any => Step::Missing(Vec::new()),
            Self::Known(_) => Step::Open,
            Self::Custom(schema) if schema["type"] == "array" && is_item => {
                Step::Into(Self::Custom(&schema["items"]))
            }
            Self::Custom(schema) => {
                let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true
                    || schema["x-kubernetes-embedded-resource"] == true;
                let values = schema.get("additionalProperties").filter(|_| key != EACH);
                match (
                    schema["properties"].get(key),
                    schema["properties"].as_object(),
                ) {
                    (Some(field), _) => Step::Into(Self::Custom(field)),
                    (None, Some(fields)) if !is_open && !is_any => {
                        Step::Missing(fields.keys().map(String::as_str).collect())
                    }
                    _ => values.map_or(Step::Open, |values| Step::Into(Self::Custom(values))),
                }
            }
        }
    }
}
