//! Declared paths, and objects cut to them.

use std::borrow::Cow;
use std::fmt;

use serde::ser::{Serialize, Serializer};
use serde_json::Value;

use crate::{WorkloadKind, pointer, same_key};

/// Starts a path at the pod template.
pub const TEMPLATE_PREFIX: &str = "template:";

/// A path that cannot be followed.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct InvalidPath(String);

impl fmt::Display for InvalidPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` is not a path: write a JSON Pointer such as `/metadata/labels` or, for a workload, `template:/spec/containers`",
            self.0
        )
    }
}

impl std::error::Error for InvalidPath {}

/// Far deeper than any object, and shallow enough to walk by recursion.
const MAX_SEGMENTS: usize = 64;

/// The plain pointer for a path in an object whose pod template, if it has one, is at `template`.
pub fn resolve_path<'a>(
    path: &'a str,
    template: Option<&str>,
) -> Result<Cow<'a, str>, InvalidPath> {
    let relative = path.strip_prefix(TEMPLATE_PREFIX);
    let plain = relative.unwrap_or(path);
    let valid = pointer::is_valid(plain) && plain.matches('/').count() <= MAX_SEGMENTS;
    match (relative, template) {
        (None, _) if valid => Ok(Cow::Borrowed(path)),
        (Some(rest), Some(template)) if valid => Ok([template, rest].concat().into()),
        _ => Err(InvalidPath(path.to_owned())),
    }
}

/// A set of paths, as a tree that is walked beside an object.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct PathSet {
    whole: bool,
    /// Each of these already includes `any`, so a walk never has to branch.
    named: Vec<(String, PathSet)>,
    any: Option<Box<PathSet>>,
}

impl PathSet {
    /// Everything.
    pub const fn whole() -> Self {
        Self {
            whole: true,
            named: Vec::new(),
            any: None,
        }
    }

    /// The set of these paths, for objects with this pod template. Paths that start
    /// at it are left out when there is none.
    pub fn new<'a>(
        paths: impl IntoIterator<Item = &'a str>,
        template: Option<&str>,
    ) -> Result<Self, InvalidPath> {
        let mut set = Self::default();
        for path in paths {
            if template.is_some() || !path.starts_with(TEMPLATE_PREFIX) {
                let resolved = resolve_path(path, template)?;
                set.insert(&pointer::segments(&resolved).collect::<Vec<_>>());
            }
        }
        Ok(set)
    }

    fn insert(&mut self, segments: &[Cow<'_, str>]) {
        match segments {
            _ if self.whole => {}
            [] => *self = Self::whole(),
            [first, rest @ ..] if first == "*" => {
                self.any.get_or_insert_default().insert(rest);
                for (_, child) in &mut self.named {
                    child.insert(rest);
                }
            }
            [first, rest @ ..] => {
                let known = self.named.iter().position(|(name, _)| name == first);
                let at = known.unwrap_or_else(|| {
                    let inherited = self.any.as_deref().cloned().unwrap_or_default();
                    self.named.push((first.to_string(), inherited));
                    self.named.len() - 1
                });
                self.named[at].1.insert(rest);
            }
        }
    }

    /// Whether everything at and below this point is in the set.
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// Whether the set reaches into every key or index at this point.
    pub fn has_every_child(&self) -> bool {
        self.whole || self.any.is_some()
    }

    /// The part of the set below a key, if it reaches there.
    pub fn child(&self, key: &str) -> Option<&Self> {
        if self.whole {
            return Some(self);
        }
        let named = (self.named.iter()).find(|(name, _)| same_key(name.as_bytes(), key.as_bytes()));
        named.map(|(_, child)| child).or(self.any.as_deref())
    }

    /// The part of the set below an array index, if it reaches there.
    pub fn item(&self, index: usize) -> Option<&Self> {
        match self.named.as_slice() {
            [] => self.child(""),
            _ => self.child(&index.to_string()),
        }
    }

    /// Whether everything at and below a plain pointer is in the set.
    pub fn covers(&self, path: &str) -> bool {
        pointer::segments(path)
            .try_fold(self, |set, segment| set.child(&segment))
            .is_some_and(Self::is_whole)
    }

    /// Whether anything at or below a plain pointer is in the set.
    pub fn reaches(&self, path: &str) -> bool {
        let mut segments = pointer::segments(path);
        segments
            .try_fold(self, |set, segment| set.child(&segment))
            .is_some()
    }

    /// A view of the value that serializes only what is in the set.
    pub fn prune<'a>(&'a self, value: &'a Value) -> Pruned<'a> {
        Pruned { set: self, value }
    }
}

/// A value cut to a [`PathSet`]. An array item outside the set becomes null,
/// so the others keep their indexes.
pub struct Pruned<'a> {
    set: &'a PathSet,
    value: &'a Value,
}

impl Serialize for Pruned<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let set = self.set;
        match self.value {
            Value::Object(map) if !set.whole => serializer.collect_map(
                map.iter()
                    .filter_map(|(key, value)| Some((key, set.child(key)?.prune(value)))),
            ),
            Value::Array(items) if !set.whole => serializer.collect_seq(
                (items.iter().enumerate()).map(|(at, item)| Some(set.item(at)?.prune(item))),
            ),
            value => value.serialize(serializer),
        }
    }
}

/// Where the built-in kinds have their pod template. Most custom kinds follow them.
const USUAL_TEMPLATES: [Option<&str>; 4] = [
    None,
    Some(WorkloadKind::Pod.template_path()),
    Some(WorkloadKind::Deployment.template_path()),
    Some(WorkloadKind::CronJob.template_path()),
];

/// Declared paths, worked out in advance for the usual places of a pod template.
#[derive(Clone, Debug)]
pub struct Projection {
    paths: Vec<String>,
    usual: [PathSet; 4],
}

impl Projection {
    /// Checks and indexes the paths.
    pub fn new(paths: &[&str]) -> Result<Self, InvalidPath> {
        let [a, b, c, d] = USUAL_TEMPLATES.map(|it| PathSet::new(paths.iter().copied(), it));
        Ok(Self {
            paths: paths.iter().map(|path| (*path).to_owned()).collect(),
            usual: [a?, b?, c?, d?],
        })
    }

    /// The paths in an object whose pod template, if it has one, is at this pointer.
    pub fn of(&self, template: Option<&str>) -> Cow<'_, PathSet> {
        match USUAL_TEMPLATES.iter().position(|usual| *usual == template) {
            Some(at) => Cow::Borrowed(&self.usual[at]),
            // The paths were checked when the usual sets were made.
            None => Cow::Owned(
                PathSet::new(self.paths.iter().map(String::as_str), template).unwrap_or_default(),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn cut(paths: &[&str], value: &Value) -> Value {
        let set = PathSet::new(paths.iter().copied(), None).unwrap();
        serde_json::to_value(set.prune(value)).unwrap()
    }

    #[test]
    fn pruning_keeps_indexes() {
        let value = json!({"a": [{"x": 1, "y": 2}, {"y": 3}], "b": 4});
        assert_eq!(cut(&["/a/*/x"], &value), json!({"a": [{"x": 1}, {}]}));
        assert_eq!(cut(&["/a/1"], &value), json!({"a": [null, {"y": 3}]}));
    }

    #[test]
    fn a_name_and_a_wildcard_combine_in_either_order() {
        let value = json!({"a": {"x": 1, "y": 2, "z": 3}, "b": {"x": 4, "y": 5}});
        let expected = json!({"a": {"x": 1, "y": 2}, "b": {"x": 4}});
        assert_eq!(cut(&["/*/x", "/a/y"], &value), expected);
        assert_eq!(cut(&["/a/y", "/*/x"], &value), expected);
    }

    #[test]
    fn a_parent_of_a_declared_path_is_not_covered() {
        let projection = Projection::new(&["template:/spec/containers/*/name"]).unwrap();
        let set = projection.of(Some("/spec/template"));
        assert!(set.covers("/spec/template/spec/containers/3/name"));
        assert!(!set.covers("/spec/template/spec/containers/3"));
        assert!(
            projection
                .of(Some("/a"))
                .covers("/a/spec/containers/3/name")
        );
        assert!(!projection.of(None).covers("/spec/containers/3/name"));
    }
}
