//! Compares two objects in only what a rule reads of them.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use usher_contract::{EACH, PRESENCE, pointer};
use usher_kubernetes::lists::merge_keys;

/// The declared paths that reach one place in an object, as the segments below it.
#[derive(Clone)]
pub struct Reads<'a> {
    paths: Vec<&'a [String]>,
}

/// How the later object differs from the earlier one, if it has lost and changed nothing.
#[derive(Clone, Default)]
pub struct Growth {
    /// Whether a map gained a key.
    pub has_fields: bool,
    /// The lists that gained items.
    pub lists: Vec<GrownList>,
}

#[derive(Clone)]
pub struct GrownList {
    /// A JSON Pointer into the later object.
    pub path: String,
    pub added: Vec<Value>,
}

impl Growth {
    pub fn is_none(&self) -> bool {
        !self.has_fields && self.lists.is_empty()
    }
}

impl<'a> Reads<'a> {
    pub fn new(paths: &'a [Vec<String>]) -> Self {
        let paths = paths.iter().map(Vec::as_slice).collect();
        Self { paths }
    }

    fn is_whole(&self) -> bool {
        self.paths.iter().any(|path| path.is_empty())
    }

    fn has(&self, segment: &str) -> bool {
        self.is_whole() || self.paths.iter().any(|path| path[0] == segment)
    }

    fn below(&self, leads_there: impl Fn(&str) -> bool) -> Self {
        if self.is_whole() {
            return Self { paths: vec![&[]] };
        }
        let paths = self.paths.iter().filter(|path| leads_there(&path[0]));
        let paths = paths.map(|path| &path[1..]).collect();
        Self { paths }
    }

    fn member(&self, key: &str) -> Self {
        self.below(|segment| segment == key || segment == "*")
    }

    /// A key that is no index is a value that the rule looks for among all the items.
    fn item(&self, index: usize) -> Self {
        self.below(|segment| {
            segment != PRESENCE && pointer::index(segment).is_none_or(|own| own == index)
        })
    }

    /// What is read at and below a path of this object.
    pub fn at(&self, object: &Value, path: &str) -> Self {
        let (mut reads, mut value) = (self.clone(), object);
        for segment in pointer::segments(path) {
            (reads, value) = match pointer::index(&segment).filter(|_| value.is_array()) {
                Some(index) => (reads.item(index), &value[index]),
                None => (reads.member(&segment), &value[&*segment]),
            };
        }
        reads
    }

    /// What `after` adds to `before`. None if it lacks or changes anything that is read.
    pub fn growth(&self, before: &Value, after: &Value, path: &str) -> Option<Growth> {
        let mut growth = Growth::default();
        let mut path = path.to_owned();
        (self.compare(before, after, &mut path, &mut growth)).then_some(growth)
    }

    fn compare(
        &self,
        before: &Value,
        after: &Value,
        path: &mut String,
        growth: &mut Growth,
    ) -> bool {
        if self.paths.is_empty() || before == after {
            return true;
        }
        // A parent that is only passed through may come and go, as `annotations` does.
        if self.has(PRESENCE) {
            growth.has_fields |= before.is_null();
            if after.is_null() {
                return false;
            }
        }
        match (before, after) {
            (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
                self.compare_maps(before, after, path, growth)
            }
            (Value::Array(_) | Value::Null, Value::Array(_) | Value::Null) => {
                self.compare_lists(items(before), items(after), path, growth)
            }
            (Value::Null, _) => {
                growth.has_fields = true;
                true
            }
            _ => false,
        }
    }

    fn compare_maps(
        &self,
        before: &Value,
        after: &Value,
        path: &mut String,
        growth: &mut Growth,
    ) -> bool {
        let maps = [before, after].into_iter().filter_map(Value::as_object);
        let keys: BTreeSet<_> = maps.flat_map(|map| map.keys()).collect();
        let sees_keys = self.has("*") || self.has(EACH);
        keys.into_iter().all(|key| {
            let (before, after) = (&before[key], &after[key]);
            if sees_keys && before.is_null() != after.is_null() {
                growth.has_fields = true;
                if after.is_null() {
                    return false;
                }
            }
            descend(path, key, |path| {
                self.member(key).compare(before, after, path, growth)
            })
        })
    }

    fn compare_lists(
        &self,
        before: &[Value],
        after: &[Value],
        path: &mut String,
        growth: &mut Growth,
    ) -> bool {
        let read =
            |items: &[Value]| (0..items.len()).filter(|index| !self.item(*index).paths.is_empty());
        let keys = self.keys(before, path).zip(self.keys(after, path));
        let mut compare = |from: usize, to: usize, growth: &mut Growth| {
            descend(path, &to.to_string(), |path| {
                (self.item(to)).compare(&before[from], &after[to], path, growth)
            })
        };
        let mut added = Vec::new();
        let is_all_kept = if let Some((old_keys, keys)) = keys {
            let mut earlier: HashMap<_, _> = read(before).map(|at| (&old_keys[at], at)).collect();
            for to in read(after) {
                match earlier.remove(&keys[to]) {
                    Some(from) if compare(from, to, growth) => {}
                    Some(_) => return false,
                    None => added.push(after[to].clone()),
                }
            }
            earlier.is_empty()
        } else {
            let mut earlier = read(before).peekable();
            for to in read(after) {
                let is_same = |from: &usize| {
                    let mut own = Growth::default();
                    compare(*from, to, &mut own) && own.is_none()
                };
                if earlier.next_if(is_same).is_none() {
                    added.push(after[to].clone());
                }
            }
            earlier.next().is_none()
        };
        if !added.is_empty() {
            let path = path.clone();
            growth.lists.push(GrownList { path, added });
        }
        is_all_kept
    }

    /// The merge keys of a list. Where a rule picks an item by index, its position counts too.
    fn keys(&self, items: &[Value], path: &str) -> Option<Vec<String>> {
        let keys = merge_keys(path.rsplit('/').next()?, items)?;
        let mut firsts = self.paths.iter().filter_map(|path| path.first());
        if !firsts.any(|segment| pointer::index(segment).is_some()) {
            return Some(keys);
        }
        let placed = keys.into_iter().enumerate();
        Some(placed.map(|(at, key)| format!("{at}:{key}")).collect())
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn descend(path: &mut String, segment: &str, visit: impl FnOnce(&mut String) -> bool) -> bool {
    let length = path.len();
    pointer::push(path, segment);
    let result = visit(path);
    path.truncate(length);
    result
}
