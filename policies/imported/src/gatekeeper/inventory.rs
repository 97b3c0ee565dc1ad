//! `data.inventory`, as lookups.
//!
//! Its paths are `cluster/API_VERSION/KIND/NAME` and `namespace/NAMESPACE/API_VERSION/KIND/NAME`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use usher_rego::{Host, Value};
use usher_sdk::{Lookup, Object, Reply, Request, Unknown};

use super::synced::{Copies, NAMESPACES, Synced};
use crate::reading::cannot_look_up;

const UNKNOWN_RULE: &str = "unknown-inventory";

/// After this many different questions, one list is cheaper than more objects by name.
const MOST_BY_NAME: usize = 32;

/// The part of the inventory that an expression asks for. None is any.
#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
struct Part {
    /// Empty for `cluster`.
    namespace: Option<String>,
    api_version: Option<String>,
    kind: Option<String>,
    name: Option<String>,
}

impl Part {
    fn at(keys: &[Option<Value>]) -> Self {
        let key = |at: usize| Some(keys.get(at)?.as_ref()?.as_str()?.to_owned());
        let (namespace, at) = match key(0).as_deref() {
            Some("cluster") => (Some(String::new()), 1),
            Some("namespace") => (key(1), 2),
            _ => return Self::default(),
        };
        Self {
            namespace,
            api_version: key(at),
            kind: key(at + 1),
            name: key(at + 2),
        }
    }

    fn has_version(&self, api_version: &str) -> bool {
        self.api_version.as_ref().is_none_or(|it| it == api_version)
    }

    fn has(&self, synced: &Synced) -> bool {
        self.has_version(&synced.api_version)
            && self.kind.as_ref().is_none_or(|it| *it == synced.kind)
    }
}

/// The inventory, for one request.
pub struct Inventory<'a> {
    copies: &'a Copies,
    request: &'a Request<'a>,
    known: RefCell<BTreeMap<Part, Value>>,
    /// The kinds that were taken to have no objects, for want of anywhere to look.
    guessed: RefCell<BTreeSet<&'a str>>,
}

impl<'a> Inventory<'a> {
    pub fn new(copies: &'a Copies, request: &'a Request<'a>) -> Self {
        Self {
            copies,
            request,
            known: RefCell::default(),
            guessed: RefCell::default(),
        }
    }

    fn objects<'b>(
        &'b self,
        synced: &'a Synced,
        part: &'b Part,
    ) -> Result<Vec<Object<'b>>, String> {
        let lookups = self.request.lookup(&synced.pattern);
        let found = match (part.namespace.as_deref(), &part.name) {
            (Some(namespace), Some(name)) => {
                match lookups.in_namespace(namespace).get_confirmed(name) {
                    Lookup::Unknown(reason) => Err(reason),
                    answer => Ok(Vec::from_iter(answer.found())),
                }
            }
            (None | Some(""), _) => lookups.everywhere().list(),
            (Some(namespace), _) => lookups.in_namespace(namespace).list(),
        };
        found.or_else(|reason| match reason {
            Unknown::NoSource => {
                self.guessed.borrow_mut().insert(&synced.kind);
                Ok(Vec::new())
            }
            _ => Err(cannot_look_up(&format!("each {}", synced.kind), reason)),
        })
    }

    fn document(&self, part: &Part) -> Result<Value, String> {
        let mut leaves = Vec::new();
        for synced in self.copies.read.iter().filter(|it| part.has(it)) {
            for object in self.objects(synced, part)? {
                let scope = match object.node().at("metadata/namespace").text() {
                    "" => vec!["cluster"],
                    namespace => vec!["namespace", namespace],
                };
                let path = scope.into_iter().chain([
                    synced.api_version.as_str(),
                    &synced.kind,
                    object.name(),
                ]);
                leaves.push((
                    Vec::from_iter(path.map(str::to_owned)),
                    Value::of_node(object.node()),
                ));
            }
        }
        if part.kind.is_none() {
            for scope in self.scopes(part)? {
                for version in self.copies.unread.iter().filter(|it| part.has_version(it)) {
                    leaves.push((
                        [&scope[..], std::slice::from_ref(version)].concat(),
                        nest(&[], 0),
                    ));
                }
            }
        }
        leaves.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(nest(&leaves, 0))
    }

    /// The paths of the cluster and the namespaces that a part reaches.
    fn scopes(&self, part: &Part) -> Result<Vec<Vec<String>>, String> {
        let scope = |name: &str| match name {
            "" => vec!["cluster".to_owned()],
            _ => vec!["namespace".to_owned(), name.to_owned()],
        };
        if let Some(name) = &part.namespace {
            return Ok(vec![scope(name)]);
        }
        let mut all = vec![scope(""), scope(self.request.namespace())];
        if self.copies.lists_namespaces {
            match self.request.lookup(NAMESPACES).everywhere().list() {
                Ok(found) => all.extend(found.iter().map(|it| scope(it.name()))),
                Err(Unknown::NoSource) => drop(self.guessed.borrow_mut().insert("Namespace")),
                Err(reason) => return Err(cannot_look_up("each Namespace", reason)),
            }
        }
        Ok(all)
    }

    /// Says so if the verdict rests on a guess.
    pub fn report(&self, reply: &mut Reply) {
        for kind in self.guessed.borrow().iter() {
            let message = format!(
                "it looked for a {kind} in data.inventory, and saw none; supply those with --state or a cluster"
            );
            reply.advise(UNKNOWN_RULE, "", message);
        }
    }
}

/// The object that has each value at its path. They are sorted.
fn nest(leaves: &[(Vec<String>, Value)], depth: usize) -> Value {
    let (ending, deeper) = leaves.split_at(leaves.partition_point(|it| it.0.len() == depth));
    match (ending, deeper) {
        ([(_, value), ..], []) => value.clone(),
        _ => Value::object(
            (deeper.chunk_by(|one, other| one.0[depth] == other.0[depth]))
                .map(|it| (it[0].0[depth].as_str(), nest(it, depth + 1))),
        ),
    }
}

impl Host for Inventory<'_> {
    fn inventory(&self, keys: &[Option<Value>]) -> Result<Value, String> {
        let mut part = Part::at(keys);
        let is_crowded = self.known.borrow().len() >= MOST_BY_NAME && part.api_version.is_some();
        if part.namespace.is_none() || is_crowded {
            (part.name, part.namespace) = (None, None);
        }
        if let Some(known) = self.known.borrow().get(&part) {
            return Ok(known.clone());
        }
        let document = self.document(&part)?;
        self.known.borrow_mut().insert(part, document.clone());
        Ok(document)
    }

    fn now(&self) -> Option<i64> {
        self.request.now()
    }
}
