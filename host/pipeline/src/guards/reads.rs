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

/// A field, or items of a list, that only the later of two objects has.
#[derive(Clone)]
pub struct Addition {
    /// A JSON Pointer into the later object.
    pub path: String,
    /// The field's value, or a list of just the new items.
    pub added: Value,
    /// What stands there without them: null, or an empty list.
    pub nothing: Value,
}

/// How the later object differs from the earlier one, if it has lost and changed nothing.
pub type Growth = Vec<Addition>;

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
        if self.has(PRESENCE) && (before.is_null() || after.is_null()) {
            return note_field(after, path, growth);
        }
        match (before, after) {
            (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
                self.compare_maps(before, after, path, growth)
            }
            (Value::Array(_) | Value::Null, Value::Array(_) | Value::Null) => {
                self.compare_lists(items(before), items(after), path, growth)
            }
            (Value::Null, _) => note_field(after, path, growth),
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
            descend(path, key, |path| {
                match sees_keys && before.is_null() != after.is_null() {
                    true => note_field(after, path, growth),
                    false => self.member(key).compare(before, after, path, growth),
                }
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
                    compare(*from, to, &mut own) && own.is_empty()
                };
                if earlier.next_if(is_same).is_none() {
                    added.push(after[to].clone());
                }
            }
            earlier.next().is_none()
        };
        if !added.is_empty() {
            growth.push(Addition {
                path: path.clone(),
                added: added.into(),
                nothing: Value::Array(Vec::new()),
            });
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

/// Notes a field that only one object has. False if that is the earlier one.
fn note_field(after: &Value, path: &str, growth: &mut Growth) -> bool {
    growth.push(Addition {
        path: path.to_owned(),
        added: after.clone(),
        nothing: Value::Null,
    });
    !after.is_null()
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
