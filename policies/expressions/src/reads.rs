//! Which parts of the objects an expression can see.

use usher_contract::rule::{CONTAINER_PREFIX, EACH, PRESENCE, reads_secret_value};
use usher_contract::{LookupNeed, Needs, TEMPLATE_PREFIX, pointer};

/// Starts a path in a policy's parameter object.
pub const PARAMS: &str = "params:";
/// Starts a path in the request's Namespace.
pub const NAMESPACE: &str = "namespace:";
/// Starts a path in the request itself.
pub const REQUEST: &str = "request:";
/// Starts a path in the result of a function that the host runs.
pub const RESULT: &str = "result:";
/// Starts a path in Gatekeeper's `data.inventory`.
pub const INVENTORY: &str = "inventory:";

#[derive(Clone, PartialEq)]
struct Origin {
    path: String,
    /// How many lists and maps, made by the expression, are around the value.
    containers: usize,
    /// It has been joined to another list, so its indexes have moved.
    is_joined: bool,
}

/// The places in the objects that a value may have come from.
#[derive(Clone, Default)]
pub struct Origins(Vec<Origin>);

impl Origins {
    pub fn at(path: &str) -> Self {
        Self(vec![Origin {
            path: path.to_owned(),
            containers: 0,
            is_joined: false,
        }])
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

    /// A list or a map of such values.
    pub fn contained(mut self) -> Self {
        self.0.iter_mut().for_each(|origin| origin.containers += 1);
        self
    }

    /// Such values, end to end.
    pub fn joined(mut self) -> Self {
        self.0.iter_mut().for_each(|origin| origin.is_joined = true);
        self
    }

    /// A member or an item. The key `*` is any of them.
    pub fn child(mut self, key: &str) -> Self {
        for origin in &mut self.0 {
            let is_moved = std::mem::take(&mut origin.is_joined) && pointer::index(key).is_some();
            match origin.containers {
                0 => pointer::push(&mut origin.path, if is_moved { "*" } else { key }),
                _ => origin.containers -= 1,
            }
        }
        self
    }
}

#[derive(Clone, Default)]
pub struct Reads {
    /// Paths whose type and scalar value matter, but not their members.
    reached: Vec<String>,
    /// Paths whose presence matters, even if the expression goes on below them.
    tested: Vec<String>,
    /// Those of them whose presence speaks for the result being true, and those that speak against.
    wanted: Vec<String>,
    banned: Vec<String>,
    whole: Vec<String>,
    /// Paths that must be sent although the verdict may not depend on them.
    sent: Vec<String>,
}

fn add<'a>(paths: &mut Vec<String>, more: impl IntoIterator<Item = &'a String>) {
    for path in more {
        if !paths.contains(path) {
            paths.push(path.clone());
        }
    }
}

fn paths_of(value: &Origins) -> impl Iterator<Item = &String> {
    value.0.iter().map(|origin| &origin.path)
}

fn is_in_object(path: &str) -> bool {
    ["/", CONTAINER_PREFIX, TEMPLATE_PREFIX]
        .iter()
        .any(|it| path.starts_with(it))
}

impl Reads {
    /// Notes that an expression has this value in hand.
    pub fn reach(&mut self, value: Origins) -> Origins {
        add(&mut self.reached, paths_of(&value));
        value
    }

    /// Notes that it matters whether this value is there.
    pub fn test(&mut self, value: Origins) {
        let value = self.reach(value);
        add(&mut self.tested, paths_of(&value));
        add(&mut self.wanted, paths_of(&value));
    }

    /// Those of the opposite expression.
    pub fn negated(mut self) -> Self {
        std::mem::swap(&mut self.wanted, &mut self.banned);
        self
    }

    /// In `!has(a) || has(b)`, `a` is no more than the condition under which `b` is required.
    /// A label or the like in place of `b` is an exemption from a ban.
    pub fn without_guards(mut self) -> Self {
        let is_required = |path: &String| {
            is_in_object(path) && !path.contains("/metadata/") && !self.goes_below(path)
        };
        if self.wanted.iter().any(is_required) {
            self.banned.clear();
        }
        self
    }

    /// Reads all of each field that must be absent, so that an update cannot make an old one worse.
    pub fn consume_banned(&mut self) {
        let banned = self
            .banned
            .iter()
            .filter(|it| is_in_object(it) && !reads_secret_value(it) && !self.goes_below(it));
        let banned = Vec::from_iter(banned.cloned());
        add(&mut self.whole, &banned);
    }

    fn goes_below(&self, path: &str) -> bool {
        (self.reached.iter()).any(|other| other != path && pointer::is_within(other, path))
    }

    /// Notes that anything inside this value may matter.
    pub fn consume(&mut self, value: Origins) {
        let value = self.reach(value);
        add(&mut self.whole, paths_of(&value));
    }

    /// Notes a search for one key of a map, or one value of a list. Only the
    /// host knows which it is, so all of either is sent.
    pub fn search(&mut self, within: Origins, key: &str) {
        add(&mut self.sent, paths_of(&within.clone().child("*")));
        self.test(within.child(key));
    }

    pub fn include(&mut self, other: &Self) {
        add(&mut self.reached, &other.reached);
        add(&mut self.tested, &other.tested);
        add(&mut self.wanted, &other.wanted);
        add(&mut self.banned, &other.banned);
        add(&mut self.whole, &other.whole);
        add(&mut self.sent, &other.sent);
    }

    /// The paths that the result depends on. A path that ends in [`PRESENCE`] names no
    /// key, so the host sends a scalar as it is and an object without its members.
    pub fn paths(&self) -> Vec<String> {
        let shallow = (self.reached.iter())
            .filter(|path| !self.whole.contains(path))
            .filter(|path| self.tested.contains(path) || !self.goes_below(path))
            .map(|path| pointer::join(path, PRESENCE));
        self.whole.iter().cloned().chain(shallow).collect()
    }

    /// The paths that the host must send.
    fn declared(&self) -> impl Iterator<Item = String> {
        let searched = self.sent.iter().map(|path| pointer::join(path, PRESENCE));
        self.paths().into_iter().chain(searched).map(|path| {
            let segments = path.split('/').map(|it| if it == EACH { "*" } else { it });
            Vec::from_iter(segments).join("/")
        })
    }

    /// Those in another object, which start with this prefix.
    pub fn under(&self, prefix: &str) -> Vec<String> {
        let paths = self.declared();
        paths
            .filter_map(|path| Some(path.strip_prefix(prefix)?.to_owned()))
            .collect()
    }

    /// Asks the host for these parts, and for the Namespace only if it is used.
    pub fn declare(&self, mut needs: Needs) -> Needs {
        // With no path at all, the host would send everything.
        needs = needs.reads(["/metadata/name"]);
        for path in self.declared() {
            if let Some(path) = path.strip_prefix(CONTAINER_PREFIX) {
                let lists = ["initContainers", "containers", "ephemeralContainers"];
                needs = needs.reads(lists.map(|list| format!("template:/spec/{list}/*{path}")));
            } else if ![INVENTORY, NAMESPACE, PARAMS, REQUEST, RESULT]
                .iter()
                .any(|it| path.starts_with(it))
            {
                needs = needs.reads([path]);
            }
        }
        match self.under(NAMESPACE) {
            paths if paths.is_empty() => needs,
            paths => needs.looks_up(LookupNeed::kind("Namespace").reads(paths)),
        }
    }
}
