//! Streams JSON objects, and the items of those that are lists.

use std::fmt;
use std::io::BufRead;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::Take;

pub(super) fn stream(input: &mut impl BufRead, take: Take) -> Option<()> {
    let mut parser = serde_json::Deserializer::from_reader(input);
    while parser.end().is_err() {
        // An error of input, as opposed to more text, shows again here.
        parser.deserialize_map(Document(take)).ok()?;
    }
    Some(())
}

fn unusual<E: Error>() -> E {
    E::custom("not an object or a list of them")
}

struct Document<'a>(Take<'a>);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (mut head, mut had_items) = (Map::new(), false);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                had_items = true;
                map.next_value_seed(Items(&head, &mut *self.0))?;
            } else {
                head.insert(key, map.next_value()?);
            }
        }
        let accepted = if had_items {
            item_kind(&head).map(drop)
        } else {
            self.0(head.into())
        };
        accepted.ok_or_else(unusual)
    }
}

/// `Pod` for a `PodList`, and the empty string for a `List`.
fn item_kind(list: &Map<String, Value>) -> Option<&str> {
    list.get("kind")?.as_str()?.strip_suffix("List")
}

/// What has been read of the list, and where its items go.
struct Items<'a>(&'a Map<String, Value>, Take<'a>);

impl<'de> DeserializeSeed<'de> for Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(mut item) = items.next_element::<Map<String, Value>>()? {
            // The API server leaves the type off the items of a `PodList`.
            if let (Some(kind), Some(version)) = (item_kind(self.0), self.0.get("apiVersion"))
                && !item.contains_key("kind")
                && !item.contains_key("apiVersion")
            {
                item.insert("apiVersion".into(), version.clone());
                item.insert("kind".into(), kind.into());
            }
            self.1(item.into()).ok_or_else(unusual)?;
        }
        Ok(())
    }
}
