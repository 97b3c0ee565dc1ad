//! Which parts of the objects the expressions can see.

use usher_sdk::{LookupNeed, Needs, pointer};

/// Starts a path in the request's Namespace.
pub const NAMESPACE: &str = "namespace:";

/// Declaring a key that is not there makes the host send a scalar as it is, an
/// object without its members and an array with nulls for its items.
const NO_KEY: &str = "/-";

#[derive(Clone, PartialEq)]
struct Origin {
    path: String,
    /// How many lists, made by the expression, are around the value.
    lists: usize,
}

/// The places in the objects that a value may have come from.
#[derive(Clone, Default)]
pub struct Origins(Vec<Origin>);

impl Origins {
    pub fn at(path: &str) -> Self {
        let path = path.to_owned();
        Self(vec![Origin { path, lists: 0 }])
    }

    /// A value that is either this or the other.
    pub fn or(mut self, other: Self) -> Self {
        for origin in other.0 {
            if !self.0.contains(&origin) {
                self.0.push(origin);
            }
        }
        self
    }

    /// A list of such values.
    pub fn listed(mut self) -> Self {
        self.0.iter_mut().for_each(|origin| origin.lists += 1);
        self
    }
}

#[derive(Default)]
pub struct Reads {
    /// Paths whose type and scalar value matter, but not their members.
    reached: Vec<String>,
    whole: Vec<String>,
}

fn add(paths: &mut Vec<String>, path: &str) {
    if !paths.iter().any(|known| known == path) {
        paths.push(path.to_owned());
    }
}

impl Reads {
    /// Notes that an expression has this value in hand.
    pub fn reach(&mut self, value: Origins) -> Origins {
        for origin in &value.0 {
            add(&mut self.reached, &origin.path);
        }
        value
    }

    /// Steps to a member or an item. The key `*` is any of them.
    pub fn child(&mut self, mut value: Origins, key: &str) -> Origins {
        for origin in &mut value.0 {
            match origin.lists {
                0 => pointer::push(&mut origin.path, key),
                _ => origin.lists -= 1,
            }
        }
        self.reach(value)
    }

    /// Notes that anything inside this value may matter.
    pub fn consume(&mut self, value: Origins) {
        for origin in &value.0 {
            add(&mut self.whole, &origin.path);
        }
    }

    fn paths(&self) -> Vec<String> {
        let has_deeper = |path: &String| {
            (self.reached.iter()).any(|other| other != path && pointer::is_within(other, path))
        };
        let leaves = self.reached.iter().filter(|path| !has_deeper(path));
        let shallow = leaves.map(|path| [path, NO_KEY].concat());
        self.whole.iter().cloned().chain(shallow).collect()
    }

    /// Asks the host for these parts, and for the Namespace only if it is used.
    pub fn declare(&self, needs: Needs) -> Needs {
        let paths = self.paths();
        let in_object = paths.iter().filter(|path| !path.starts_with(NAMESPACE));
        // With no path at all, the host would send everything.
        let needs = needs.reads(["/metadata/name"]).reads(in_object);
        let in_namespace = paths.iter().filter_map(|path| path.strip_prefix(NAMESPACE));
        match LookupNeed::kind("Namespace").reads(in_namespace) {
            lookup if lookup.reads.is_empty() => needs,
            lookup => needs.looks_up(lookup),
        }
    }
}
