//! Finds what the API server would refuse or drop while decoding an object.

use serde_json::{Map, Value};
use usher_contract::pointer;

use super::scalar::Scalar;
use super::table::{Struct, Type};
use super::versions;
use crate::release::Release;

/// The longest value that a message quotes.
const MAX_QUOTED: usize = 64;

/// Something in an object that the API server cannot decode.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Fault {
    /// What sort it is.
    pub kind: FaultKind,
    /// A JSON Pointer to the field.
    pub path: String,
    /// What is wrong, and how to put it right. It quotes nothing from a Secret.
    pub message: String,
}

/// The sorts of [`Fault`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum FaultKind {
    /// A value that its field cannot hold.
    WrongType,
    /// A field that the server drops, or refuses if the client asks it to be strict.
    UnknownField,
    /// A version that Kubernetes once served.
    RemovedVersion,
    /// A kind or version that it never served, and that no CRD can add.
    UnknownKind,
    /// A Secret whose values do not suit its type, or may not change.
    SecretValue,
}

impl Fault {
    pub(crate) fn new(
        kind: FaultKind,
        path: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            path: path.into(),
            message: message.into(),
        }
    }
}

impl FaultKind {
    /// Its name as a rule.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::WrongType => "wrong-type",
            Self::UnknownField => "unknown-field",
            Self::RemovedVersion => "removed-version",
            Self::UnknownKind => "unknown-kind",
            Self::SecretValue => "secret-value",
        }
    }
}

/// Every fault, in the object's order. Of a custom resource, only `metadata` is known.
pub fn inspect(object: &Value) -> Vec<Fault> {
    let mut walk = Walk {
        path: String::new(),
        may_quote: object["kind"] != "Secret",
        faults: Vec::new(),
    };
    if let Some(fault) = versions::too_new(object) {
        walk.faults.push(fault);
    } else if let Some(shape) = Type::of(object) {
        walk.value(object, &shape);
    } else if let Some(fault) = versions::fault(object) {
        walk.faults.push(fault);
    } else {
        walk.below("metadata", |walk| {
            walk.value(&object["metadata"], &Type::metadata())
        });
    }
    walk.faults
}

struct Walk {
    path: String,
    may_quote: bool,
    faults: Vec<Fault>,
}

impl Walk {
    fn value(&mut self, value: &Value, shape: &Type) {
        match (shape, value) {
            (Type::Any, _) | (_, Value::Null) => {}
            (Type::Scalar(scalar), _) if scalar.accepts(value) => {}
            (Type::List(shape), Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.below(&index.to_string(), |walk| walk.value(item, shape));
                }
            }
            (Type::Map(shape), Value::Object(members)) => {
                for (key, member) in members {
                    self.below(key, |walk| walk.value(member, shape));
                }
            }
            (Type::Struct(known), Value::Object(members)) => self.fields(members, known),
            (Type::Scalar(scalar), _) => {
                self.wrong(scalar.expected(), value, advice(*scalar, value))
            }
            (Type::List(_), _) => self.wrong("a list", value, "; start each item with `- `"),
            (Type::Map(_) | Type::Struct(_), _) => self.wrong("a map", value, ""),
        }
    }

    fn fields(&mut self, members: &Map<String, Value>, known: &Struct) {
        for (key, member) in members {
            self.below(key, |walk| match known.field(key) {
                Some(field) => walk.value(member, &field.shape),
                None => walk.report(FaultKind::UnknownField, unknown(key, known)),
            });
        }
    }

    fn below(&mut self, key: &str, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        pointer::push(&mut self.path, key);
        visit(self);
        self.path.truncate(length);
    }

    fn wrong(&mut self, expected: &str, value: &Value, advice: &str) {
        let sort = match value {
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "list",
            _ => "map",
        };
        let is_quotable = self.may_quote && !value.is_array() && !value.is_object();
        let found = match is_quotable.then(|| value.to_string()) {
            Some(text) if text.len() <= MAX_QUOTED => format!("the {sort} {text}"),
            _ => format!("this {sort}"),
        };
        self.report(
            FaultKind::WrongType,
            format!("must be {expected}, not {found}{advice}"),
        );
    }

    fn report(&mut self, kind: FaultKind, message: String) {
        let path = self.path.clone();
        self.faults.push(Fault {
            kind,
            path,
            message,
        });
    }
}

fn advice(scalar: Scalar, value: &Value) -> &'static str {
    let fits_unquoted =
        |text: &str| serde_json::from_str(text).is_ok_and(|bare| scalar.accepts(&bare));
    match (scalar, value) {
        (Scalar::String, Value::Bool(_) | Value::Number(_)) => "; put it in quotes",
        (Scalar::Bytes, _) => {
            "; encode it, or use the field for plain text (a Secret's stringData)"
        }
        (_, Value::String(text)) if fits_unquoted(text) => "; remove the quotes",
        _ => "",
    }
}

/// A field is usually misspelled, or indented one level too little.
fn unknown(key: &str, known: &Struct) -> String {
    if let Some((field, Release(chosen))) = known.field_of_any_release(key).zip(Release::chosen()) {
        return match field.releases.start > chosen {
            true => format!(
                "unknown field in Kubernetes 1.{chosen}; it came in 1.{}, which --kubernetes-version can choose",
                field.releases.start
            ),
            false => format!(
                "unknown field; Kubernetes 1.{} removed it",
                field.releases.end
            ),
        };
    }
    let fields = known.fields();
    let parent = fields.clone().find_map(|field| match &field.shape {
        Type::Struct(inner) if field.name != "status" => inner.field(key).map(|_| field.name),
        _ => None,
    });
    match (closest(key, fields.map(|field| field.name)), parent) {
        (Some(name), _) => format!("unknown field; did you mean `{name}`?"),
        (None, Some(parent)) => format!("unknown field; did you mean `{parent}.{key}`?"),
        (None, None) => "unknown field; remove it, or check its indentation".to_owned(),
    }
}

/// The name that a slip of the hand would turn into `written`.
pub fn closest<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    let allowed = (written.len() / 3).clamp(1, 3);
    names
        .filter(|name| name.len().abs_diff(written.len()) <= allowed)
        .map(|name| (strsim::osa_distance(&written, &name.to_lowercase()), name))
        .min()
        .filter(|(distance, _)| *distance <= allowed)
        .map(|(_, name)| name)
}
