//! The objects of one kind, by namespace, name and indexed path.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use usher_contract::{EVERY_NAMESPACE, Filter};

/// A B-tree of joined keys costs far less than a map for each namespace or
/// indexed value, most of which hold one object.
#[derive(Debug)]
pub struct Table {
    namespaced: bool,
    /// By namespace and name, as JSON text: a tenth of the size of a parsed tree.
    objects: BTreeMap<(Box<str>, Box<str>), Box<str>>,
    bytes: usize,
    indexes: Vec<Index>,
}

#[derive(Debug)]
struct Index {
    path: String,
    /// Each string at the path, with the namespace and the name.
    entries: BTreeSet<[Box<str>; 3]>,
}

impl Index {
    fn entries_of(&self, namespace: &str, name: &str, object: &Value) -> Vec<[Box<str>; 3]> {
        let strings = Filter::strings(object, &self.path).into_iter();
        strings
            .map(|value| [&*value, namespace, name].map(Box::from))
            .collect()
    }
}

impl Table {
    pub fn new(namespaced: bool) -> Self {
        Self {
            namespaced,
            objects: BTreeMap::new(),
            bytes: 0,
            indexes: Vec::new(),
        }
    }

    #[expect(clippy::len_without_is_empty, reason = "it is only ever counted")]
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn scope<'a>(&self, namespace: &'a str) -> &'a str {
        if self.namespaced { namespace } else { "" }
    }

    fn key(&self, namespace: &str, name: &str) -> (Box<str>, Box<str>) {
        (self.scope(namespace).into(), name.into())
    }

    fn key_of(&self, object: &Value) -> Option<(Box<str>, Box<str>)> {
        let namespace = object["metadata"]["namespace"].as_str();
        Some(self.key(namespace.unwrap_or_default(), name_of(object)?))
    }

    /// Indexes a path, unless it already is.
    pub fn index(&mut self, path: &str) {
        if self.indexes.iter().any(|index| index.path == path) {
            return;
        }
        let mut index = Index {
            path: path.to_owned(),
            entries: BTreeSet::new(),
        };
        index.entries = (self.objects.iter())
            .flat_map(|((namespace, name), text)| index.entries_of(namespace, name, &unpack(text)))
            .collect();
        self.indexes.push(index);
    }

    /// Adds or replaces an object. One with no name cannot be looked up, and is dropped.
    pub fn insert(&mut self, object: Value) {
        self.remove(&object);
        let Some(key) = self.key_of(&object) else {
            return;
        };
        for index in &mut self.indexes {
            index
                .entries
                .extend(index.entries_of(&key.0, &key.1, &object));
        }
        // A copy, since shrinking in place can keep the larger block.
        let text = Box::<str>::from(object.to_string().as_str());
        self.bytes += text.len();
        self.objects.insert(key, text);
    }

    /// Removes the object with the same namespace and name.
    pub fn remove(&mut self, object: &Value) {
        let key = self.key_of(object);
        let Some((key, stored)) = key.and_then(|key| self.objects.remove_entry(&key)) else {
            return;
        };
        self.bytes -= stored.len();
        let stored = unpack(&stored);
        for index in &mut self.indexes {
            for entry in index.entries_of(&key.0, &key.1, &stored) {
                index.entries.remove(&entry);
            }
        }
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        let text = self.objects.get(&self.key(namespace, name))?;
        Some(Arc::new(unpack(text)))
    }

    /// What is held under this object's namespace and name.
    pub fn stored(&self, object: &Value) -> Option<Value> {
        Some(unpack(self.objects.get(&self.key_of(object)?)?))
    }

    /// A copy of every object, which is parsed only as it is read.
    pub fn snapshot(&self) -> impl Iterator<Item = Value> + use<> {
        let texts: Vec<_> = self.objects.values().cloned().collect();
        texts.into_iter().map(|text| unpack(&text))
    }

    /// The objects of a namespace, or of all, that pass the filter, sorted by name.
    pub fn list(&self, namespace: &str, filter: Option<&Filter>) -> Vec<Arc<Value>> {
        let only = Some(self.scope(namespace)).filter(|it| *it != EVERY_NAMESPACE);
        let (first, is_within) = (only.unwrap_or_default(), |own: &str| {
            only.is_none_or(|it| it == own)
        });
        let indexed = filter.and_then(|filter| {
            let index = self.indexes.iter().find(|index| index.path == filter.path);
            Some((index?, filter.equals.as_str()))
        });
        let mut all: Vec<_> = match indexed {
            Some((index, value)) => (index.entries)
                .range([value, first, ""].map(Box::from)..)
                .take_while(|entry| &*entry[0] == value && is_within(&entry[1]))
                .filter_map(|[_, namespace, name]| self.get(namespace, name))
                .collect(),
            None => (self.objects.range(self.key(first, "")..))
                .take_while(|(key, _)| is_within(&key.0))
                .map(|(_, text)| unpack(text))
                .filter(|object| filter.is_none_or(|filter| filter.keeps(object)))
                .map(Arc::new)
                .collect(),
        };
        if only.is_none() {
            all.sort_by(|one, other| name_of(one).cmp(&name_of(other)));
        }
        all
    }
}

/// Null only for an object nested more deeply than any reader here accepts.
fn unpack(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

pub fn name_of(object: &Value) -> Option<&str> {
    let name = object["metadata"]["name"].as_str();
    name.filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_index_agrees_with_a_scan_through_every_change() {
        let (mut indexed, mut scanned) = (Table::new(true), Table::new(true));
        let filter = Filter {
            path: "/type".into(),
            equals: "t1".into(),
        };
        let mut found = 0;
        for step in 0..500 {
            let metadata =
                json!({"namespace": format!("n{}", step % 2), "name": format!("o{}", step % 13)});
            let object = json!({"metadata": metadata, "type": format!("t{}", step % 3)});
            for table in [&mut indexed, &mut scanned] {
                match step % 7 {
                    0 => table.remove(&object),
                    _ => table.insert(object.clone()),
                }
            }
            if step == 20 {
                indexed.index("/type");
            }
            let listed = indexed.list("n0", Some(&filter));
            assert_eq!(listed, scanned.list("n0", Some(&filter)));
            found += listed.len();
        }
        assert!(found > 0);
        assert_eq!(indexed.indexes[0].entries.len(), indexed.len());
    }
}
