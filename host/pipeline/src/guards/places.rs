//! Names the place of a finding so that it can be found again in another object.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use usher_contract::pointer;
use usher_kubernetes::lists::merge_keys;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

/// Where a finding is in one object.
#[derive(Default)]
pub struct Place {
    /// Its path with merge keys for indexes, which is the same in any object.
    pub name: String,
    /// Its path in this object. Like the name, it ends at a list that has no merge key.
    pub path: String,
    /// The path of the container that it is in.
    pub container: Option<String>,
}

/// The places of one object.
pub struct Places<'a> {
    object: &'a Value,
    /// By the list's path, so that many findings in one list cost one pass over it.
    keys: HashMap<String, Option<Vec<String>>>,
}

impl<'a> Places<'a> {
    pub fn new(object: &'a Value) -> Self {
        let keys = HashMap::new();
        Self { object, keys }
    }

    pub fn find(&mut self, path: Option<&str>) -> Place {
        let (mut place, mut value, mut list) = (Place::default(), self.object, Cow::from(""));
        for segment in pointer::segments(path.unwrap_or_default()) {
            if let Value::Array(items) = value {
                let keys = self.keys.entry(place.path.clone());
                let keys = keys.or_insert_with(|| merge_keys(&list, items));
                let found = (keys.as_ref().zip(pointer::index(&segment)))
                    .and_then(|(keys, index)| keys.get(index).zip(items.get(index)));
                let Some((key, item)) = found else {
                    break;
                };
                pointer::push(&mut place.name, key);
                pointer::push(&mut place.path, &segment);
                if CONTAINER_LISTS.contains(&&*list) {
                    place.container = Some(place.path.clone());
                }
                value = item;
            } else {
                pointer::push(&mut place.name, &segment);
                pointer::push(&mut place.path, &segment);
                value = &value[&*segment];
            }
            list = segment;
        }
        place
    }
}
