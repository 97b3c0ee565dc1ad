//! The types of the built-in kinds, read from `types.txt` as they are needed.
//!
//! A line of that file is a kind and its struct (`apps/v1/Deployment
//! apps.Deployment`), or a struct and its fields (`name:type`). A type is a
//! scalar, a struct, `any`, or a list `[]` or map `{}` of one. A mark after it
//! says what Go makes of a field with no value: see [`Empty`].
//!
//! `releases.txt` adds to that or overrides it, for other releases. There a kind is
//! followed by the first release that has it, and a field by `@FIRST` and `<GONE`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use super::scalar::Scalar;
use crate::release::Release;

/// The rest of each line, by its first word.
static LINES: LazyLock<BTreeMap<&str, Struct>> = LazyLock::new(|| {
    let mut all = BTreeMap::new();
    for (at, file) in [include_str!("types.txt"), include_str!("releases.txt")]
        .into_iter()
        .enumerate()
    {
        let lines = file.lines().filter_map(|line| line.split_once(' '));
        for (name, text) in lines.filter(|(name, _)| *name != "#") {
            let unparsed = || Struct {
                name,
                texts: [""; 2],
                fields: OnceLock::new(),
            };
            all.entry(name).or_insert_with(unparsed).texts[at] = text;
        }
    }
    all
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
    /// From each of the two files.
    texts: [&'static str; 2],
    fields: OnceLock<Vec<Field>>,
}

pub(super) struct Field {
    pub name: &'static str,
    pub shape: Type,
    pub empty: Empty,
    /// The minor releases that have it.
    pub releases: Range<u32>,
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
        Some(Self::parse(LINES.get(kind)?.texts[0]))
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
    /// Those of every release, sorted by name.
    fn all_fields(&self) -> &[Field] {
        self.fields.get_or_init(|| {
            let fields = self
                .texts
                .iter()
                .flat_map(|it| it.split(' '))
                .filter_map(Field::parse);
            let mut by_name = BTreeMap::new();
            by_name.extend(fields.map(|it| (it.name, it)));
            by_name.into_values().collect()
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> + Clone {
        self.all_fields()
            .iter()
            .filter(|it| it.is_in_chosen_release())
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.field_of_any_release(name)
            .filter(|it| it.is_in_chosen_release())
    }

    pub fn field_of_any_release(&self, name: &str) -> Option<&Field> {
        let fields = self.all_fields();
        let index = fields.binary_search_by(|field| field.name.cmp(name)).ok()?;
        Some(&fields[index])
    }
}

impl Field {
    fn parse(text: &'static str) -> Option<Self> {
        let (name, shape) = text.split_once(':')?;
        let (shape, gone) = shape.split_once('<').unwrap_or((shape, ""));
        let (shape, first) = shape.split_once('@').unwrap_or((shape, ""));
        let empty = match shape.chars().last()? {
            '~' => Empty::Dropped,
            '!' => Empty::Zero,
            '?' => Empty::Null,
            _ => Empty::Kept,
        };
        let shape = Type::parse(shape.trim_end_matches(['~', '!', '?']));
        let releases = first.parse().unwrap_or(0)..gone.parse().unwrap_or(u32::MAX);
        Some(Self {
            name,
            shape,
            empty,
            releases,
        })
    }

    fn is_in_chosen_release(&self) -> bool {
        Release::chosen().is_none_or(|it| self.releases.contains(&it.0))
    }
}

/// The first release that serves a kind, if that is after the oldest that is known.
pub(super) fn first_release(api_version: &str, kind: &str) -> Option<Release> {
    LINES.get(&*format!("{api_version}/{kind}"))?.texts[1]
        .parse()
        .ok()
        .map(Release)
}

/// The `apiVersion` and `kind` of everything that the server serves by default.
pub fn kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    LINES.keys().filter_map(|key| key.rsplit_once('/'))
}
