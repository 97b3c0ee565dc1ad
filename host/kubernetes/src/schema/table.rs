//! The types of the built-in kinds, read from `types.txt` as they are needed.
//!
//! A line of that file is a kind and its struct (`apps/v1/Deployment
//! apps.Deployment`), or a struct and its fields (`name:type`). A type is a
//! scalar, a struct, `any`, or a list `[]` or map `{}` of one. A mark after it
//! says what Go makes of a field with no value: see [`Empty`].

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use super::scalar::Scalar;

/// The rest of each line, by its first word.
static LINES: LazyLock<BTreeMap<&str, Struct>> = LazyLock::new(|| {
    let lines = include_str!("types.txt").lines();
    let entries = lines.filter_map(|line| line.split_once(' ').filter(|(name, _)| *name != "#"));
    let unparsed = |name, text| Struct {
        name,
        text,
        fields: OnceLock::new(),
    };
    entries
        .map(|(name, text)| (name, unparsed(name, text)))
        .collect()
});

pub(super) enum Type {
    Any,
    Scalar(Scalar),
    List(Box<Type>),
    Map(Box<Type>),
    Struct(&'static Struct),
}

pub(super) struct Struct {
    pub name: &'static str,
    text: &'static str,
    fields: OnceLock<Vec<Field>>,
}

pub(super) struct Field {
    pub name: &'static str,
    pub shape: Type,
    pub empty: Empty,
}

/// How the server writes a field that is absent, or holds its type's zero.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Empty {
    /// As it was written.
    Kept,
    /// `~`: not at all.
    Dropped,
    /// `!`: always, as the zero.
    Zero,
    /// `?`: always, as null if it is absent.
    Null,
}

impl Type {
    /// The type of a built-in kind.
    pub fn of(object: &Value) -> Option<Self> {
        let (api_version, kind) = (object["apiVersion"].as_str()?, object["kind"].as_str()?);
        Self::named(&format!("{api_version}/{kind}"))
    }

    /// The type of a built-in kind that is named as in `apps/v1/Deployment`.
    pub fn named(kind: &str) -> Option<Self> {
        Some(Self::parse(LINES.get(kind)?.text))
    }

    /// The type of `metadata`, which custom resources have too.
    pub fn metadata() -> Self {
        Self::parse("meta.ObjectMeta")
    }

    fn parse(text: &str) -> Self {
        if let Some(item) = text.strip_prefix("[]") {
            Self::List(Self::parse(item).into())
        } else if let Some(value) = text.strip_prefix("{}") {
            Self::Map(Self::parse(value).into())
        } else if let Some(scalar) = Scalar::named(text) {
            Self::Scalar(scalar)
        } else {
            LINES.get(text).map_or(Self::Any, Self::Struct)
        }
    }
}

impl Struct {
    /// Sorted by name.
    pub fn fields(&self) -> &[Field] {
        self.fields
            .get_or_init(|| self.text.split(' ').filter_map(Field::parse).collect())
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        let fields = self.fields();
        let index = fields.binary_search_by(|field| field.name.cmp(name)).ok()?;
        Some(&fields[index])
    }
}

impl Field {
    fn parse(text: &'static str) -> Option<Self> {
        let (name, shape) = text.split_once(':')?;
        let empty = match shape.chars().last()? {
            '~' => Empty::Dropped,
            '!' => Empty::Zero,
            '?' => Empty::Null,
            _ => Empty::Kept,
        };
        let shape = Type::parse(shape.trim_end_matches(['~', '!', '?']));
        Some(Self { name, shape, empty })
    }
}

/// The `apiVersion` and `kind` of everything that the server serves by default.
pub fn kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    LINES.keys().filter_map(|key| key.rsplit_once('/'))
}
