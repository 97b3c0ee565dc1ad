//! The fields in which a stored object differs from its manifest.

use std::collections::{BTreeSet, HashMap};

use serde::{Serialize, Serializer};
use serde_json::Value;
use usher_contract::pointer;

use usher_kubernetes::lists::paired;

/// Maps that mean the same empty as absent, and whose entries are reported one by one.
const OPEN_MAPS: [&str; 7] = [
    "metadata",
    "labels",
    "annotations",
    "data",
    "binaryData",
    "limits",
    "requests",
];

#[derive(Serialize)]
pub struct Difference {
    pub path: Path,
    pub change: DifferenceKind,
    /// Null where that side has no such field, or its value is hidden.
    pub manifest: Value,
    pub cluster: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

impl Difference {
    pub fn hide_values(&mut self) {
        (self.manifest, self.cluster, self.hidden) = (Value::Null, Value::Null, true);
    }
}

/// What the cluster has done to the manifest's field.
#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    Added,
    Removed,
    Changed,
    Reordered,
}

/// Field names, list keys and indexes.
#[derive(Clone, Default)]
pub struct Path(pub Vec<String>);

impl Path {
    /// As Kubernetes writes a field: `spec.containers[name=web].image`.
    pub fn to_field(&self) -> String {
        let mut path = String::new();
        (self.0.iter()).for_each(|step| pointer::push(&mut path, step));
        pointer::to_field(&path)
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_field())
    }
}

/// Where `live` is neither `defaulted`, the manifest with the policies' changes,
/// nor `plain`, the manifest as a cluster without the webhook stores it.
pub fn between(defaulted: &Value, plain: &Value, live: &Value) -> Vec<Difference> {
    let mut walk = Walk::default();
    walk.compare([defaulted, plain, live]);
    walk.found
}

/// One field of the defaulted, the plain and the live object. Null is absent.
type Sides<'a> = [&'a Value; 3];

#[derive(Default)]
struct Walk {
    path: Path,
    found: Vec<Difference>,
}

impl Walk {
    fn compare(&mut self, sides @ [defaulted, plain, live]: Sides) {
        if same(defaulted, live) || same(plain, live) {
            return;
        }
        let field = self.path.0.last().cloned().unwrap_or_default();
        let is_open = OPEN_MAPS.contains(&field.as_str());
        let is_map = |side: &Value| side.is_object() || (is_open && side.is_null());
        if is_map(defaulted) && is_map(live) {
            self.maps(sides);
        } else if let [Some(defaulted), plain, Some(live)] = sides.map(|side| paired(&field, side))
        {
            self.keyed_lists([defaulted, plain.unwrap_or_default(), live], &field);
        } else if let (Some(items), Some(others)) = (defaulted.as_array(), live.as_array())
            && items.len() == others.len()
            && items.iter().all(Value::is_object)
        {
            for index in 0..items.len() {
                self.below(&index.to_string(), sides.map(|side| &side[index]));
            }
        } else {
            let change = match (defaulted, live) {
                (Value::Null, _) => DifferenceKind::Added,
                (_, Value::Null) => DifferenceKind::Removed,
                _ => DifferenceKind::Changed,
            };
            self.report(change, defaulted.clone(), live.clone());
        }
    }

    fn maps(&mut self, sides @ [defaulted, _, live]: Sides) {
        let maps = [defaulted, live].into_iter().filter_map(Value::as_object);
        for key in maps.flat_map(|map| map.keys()).collect::<BTreeSet<_>>() {
            self.below(key, sides.map(|side| &side[key]));
        }
    }

    fn keyed_lists(&mut self, lists: [Vec<(String, &Value)>; 3], field: &str) {
        let maps: [HashMap<&str, &Value>; 3] =
            (lists.each_ref()).map(|list| list.iter().map(|(key, item)| (&**key, *item)).collect());
        let [ours, _, theirs] =
            (lists.each_ref()).map(|list| Vec::from_iter(list.iter().map(|(key, _)| &**key)));
        let added = theirs.iter().filter(|key| !maps[0].contains_key(*key));
        for key in ours.iter().chain(added) {
            let sides = (maps.each_ref()).map(|map| map.get(key).copied().unwrap_or(&Value::Null));
            self.below(key, sides);
        }
        // They run one after another.
        if field == "initContainers" {
            let kept = ours.iter().filter(|key| maps[2].contains_key(*key));
            if !kept.eq(theirs.iter().filter(|key| maps[0].contains_key(*key))) {
                self.report(DifferenceKind::Reordered, ours.into(), theirs.into());
            }
        }
    }

    fn below(&mut self, step: &str, sides: Sides) {
        self.path.0.push(step.to_owned());
        self.compare(sides);
        self.path.0.pop();
    }

    fn report(&mut self, change: DifferenceKind, manifest: Value, cluster: Value) {
        self.found.push(Difference {
            path: self.path.clone(),
            change,
            manifest,
            cluster,
            hidden: false,
        });
    }
}

/// The server does not keep an empty list apart from none, or `1.0` from `1`.
fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Null, Value::Array(items)) | (Value::Array(items), Value::Null) => items.is_empty(),
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        _ => one == other,
    }
}
