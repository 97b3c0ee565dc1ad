//! Builds only some paths of an object, and skips the rest of its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::map::Entry;
use serde_json::{Map, Value};
use usher_contract::PathSet;

/// Reads a value cut to some paths, as [`PathSet::prune`] would leave it, and
/// without `managedFields`, which no policy gets.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    paths: &'a PathSet,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Metadata,
    Elsewhere,
}

/// A key, borrowed unless it has escapes.
#[derive(Deserialize)]
pub(super) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Two readers could each take a different value of a repeated field.
pub(super) fn repeated<E: Error>(key: &str) -> E {
    let key = &key[..key.floor_char_boundary(100)];
    E::custom(format_args!("duplicate field `{}`", key.escape_debug()))
}

impl<'a> Part<'a> {
    pub fn new(paths: &'a PathSet) -> Self {
        let place = Place::Root;
        Self { paths, place }
    }

    fn member(self, key: &str) -> Option<Self> {
        let place = match (self.place, key) {
            (Place::Metadata, "managedFields") => return None,
            (Place::Root, "metadata") => Place::Metadata,
            _ => Place::Elsewhere,
        };
        self.paths.child(key).map(|paths| Self { paths, place })
    }
}

impl<'de> DeserializeSeed<'de> for Part<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Part<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        loop {
            let item = match self.paths.item(list.len()) {
                Some(paths) => items.next_element_seed(Self {
                    paths,
                    place: Place::Elsewhere,
                })?,
                None => items.next_element::<IgnoredAny>()?.map(|_| Value::Null),
            };
            match item {
                Some(item) => list.push(item),
                None => return Ok(list.into()),
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(Key(key)) = members.next_key()? {
            match self.member(&key) {
                Some(part) => match map.entry(key) {
                    Entry::Vacant(entry) => drop(entry.insert(members.next_value_seed(part)?)),
                    Entry::Occupied(entry) => return Err(repeated(entry.key())),
                },
                None => drop(members.next_value::<IgnoredAny>()?),
            }
        }
        Ok(map.into())
    }
}
