//! `data.inventory`, as lookups.
//!
//! Its paths are `cluster/API_VERSION/KIND/NAME` and `namespace/NAMESPACE/API_VERSION/KIND/NAME`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use usher_kubernetes::{kinds, schema};
use usher_rego::{Host, Value};
use usher_sdk::rule::PRESENCE;
use usher_sdk::{Lookup, Needs, Object, Reply, Request, Unknown, pointer};

use crate::document::items;
use crate::matching::{group_and_version, lookup_pattern};
use crate::reading::{cannot_look_up, look_up_paths};

const REQUIRES: &str = "metadata.gatekeeper.sh/requires-sync-data";
const UNKNOWN_RULE: &str = "unknown-inventory";

/// After this many different questions, one list is cheaper than more objects by name.
const MOST_BY_NAME: usize = 32;

/// A kind in one version, and what a template reads of its objects.
pub struct Synced {
    api_version: String,
    kind: String,
    pattern: String,
    paths: Vec<String>,
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// The kinds that a template requires, and those that a Config or a SyncSet has Gatekeeper copy.
fn named_kinds(documents: &[Json]) -> Result<Vec<(String, String)>, String> {
    let mut all = Vec::new();
    let mut add = |group: &Json, version: &Json, kind: &Json| {
        let api_version = format!("{}/{}", text(group), text(version));
        all.push((
            api_version.trim_start_matches('/').to_owned(),
            text(kind).to_owned(),
        ));
    };
    for document in documents {
        for it in items(&document["spec"]["sync"]["syncOnly"])
            .iter()
            .chain(items(&document["spec"]["gvks"]))
        {
            add(&it["group"], &it["version"], &it["kind"]);
        }
        let Some(required) = document["metadata"]["annotations"][REQUIRES].as_str() else {
            continue;
        };
        let required: Vec<Vec<Json>> = serde_json::from_str(required.trim().trim_matches('"'))
            .map_err(|cause| format!("the annotation {REQUIRES}: {cause}"))?;
        for it in required.iter().flatten() {
            for group in items(&it["groups"]) {
                for version in items(&it["versions"]) {
                    items(&it["kinds"])
                        .iter()
                        .for_each(|kind| add(group, version, kind));
                }
            }
        }
    }
    Ok(all)
}

/// No cluster has objects in a version that Kubernetes has dropped.
fn is_dropped(api_version: &str, kind: &str) -> bool {
    let group = group_and_version(api_version).0;
    let is_built_in = group == "extensions"
        || kinds::is_built_in_group(group)
            && schema::kinds().any(|it| group_and_version(it.0).0 == group);
    is_built_in && !schema::kinds().any(|it| it == (api_version, kind))
}

impl Synced {
    /// The kinds that these paths in the inventory lead to.
    pub fn all(paths: &[String], documents: &[Json]) -> Result<Vec<Self>, String> {
        let mut all = BTreeMap::<(String, String), Vec<String>>::new();
        for path in paths {
            let stem = path
                .strip_suffix(PRESENCE)
                .map(|it| it.trim_end_matches('/'));
            let keys = Vec::from_iter(pointer::segments(stem.unwrap_or(path)));
            let keys = Vec::from_iter(keys.iter().map(|it| &**it));
            let below = match keys[..] {
                ["cluster", ref below @ ..] | ["namespace", _, ref below @ ..] => below,
                [] | ["namespace"] | ["*", ..] => &[],
                _ => continue,
            };
            let is_on_the_way = |stem: &str| {
                paths
                    .iter()
                    .any(|other| other != path && pointer::is_within(other, stem))
            };
            if below.len() < 2 && stem.is_some_and(is_on_the_way) && keys.first() != Some(&"*") {
                continue;
            }
            let in_object = below
                .iter()
                .skip(3)
                .fold(String::new(), |path, key| pointer::join(&path, key));
            let is_shallow = stem.is_some() && keys.first() != Some(&"*");
            let in_object = if is_shallow {
                pointer::join(&in_object, PRESENCE)
            } else {
                in_object
            };
            let [api_version, kind] = [0, 1].map(|at| below.get(at).copied().unwrap_or("*"));
            for found in Self::kinds(api_version, kind, documents)? {
                all.entry(found).or_default().push(in_object.clone());
            }
        }
        all.retain(|(api_version, kind), _| !is_dropped(api_version, kind));
        let synced = |((api_version, kind), paths): ((String, String), _)| Self {
            pattern: lookup_pattern(&api_version, &kind),
            api_version,
            kind,
            paths,
        };
        Ok(all.into_iter().map(synced).collect())
    }

    /// Either may be `*`.
    fn kinds(
        api_version: &str,
        kind: &str,
        documents: &[Json],
    ) -> Result<Vec<(String, String)>, String> {
        if api_version != "*" && kind != "*" {
            return Ok(vec![(api_version.to_owned(), kind.to_owned())]);
        }
        let mut all = named_kinds(documents)?;
        let built_in = schema::kinds().filter(|it| it.1 == kind);
        all.extend(built_in.map(|(api_version, kind)| (api_version.to_owned(), kind.to_owned())));
        all.retain(|it| {
            ["*", it.0.as_str()].contains(&api_version) && ["*", it.1.as_str()].contains(&kind)
        });
        match all.is_empty() {
            true => Err(format!(
                "it cannot be told which kinds it reads in data.inventory; name them in the annotation {REQUIRES}, a Config or a SyncSet"
            )),
            false => Ok(all),
        }
    }

    pub fn declare(&self, needs: Needs) -> Result<Needs, String> {
        let paths = self
            .paths
            .iter()
            .cloned()
            .chain(["/metadata/namespace".to_owned()]);
        look_up_paths(needs, &self.pattern, paths.collect())
    }
}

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

    fn has(&self, synced: &Synced) -> bool {
        self.api_version
            .as_ref()
            .is_none_or(|it| *it == synced.api_version)
            && self.kind.as_ref().is_none_or(|it| *it == synced.kind)
    }
}

/// The inventory, for one request.
pub struct Inventory<'a> {
    synced: &'a [Synced],
    request: &'a Request<'a>,
    known: RefCell<BTreeMap<Part, Value>>,
    /// The kinds that were taken to have no objects, for want of anywhere to look.
    guessed: RefCell<BTreeSet<&'a str>>,
}

impl<'a> Inventory<'a> {
    pub fn new(synced: &'a [Synced], request: &'a Request<'a>) -> Self {
        Self {
            synced,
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
        for synced in self.synced.iter().filter(|it| part.has(it)) {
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
        // Gatekeeper has a namespace once it holds any kind that is synced, and only the kinds that are read are here.
        if let Part {
            namespace: Some(name),
            api_version: None,
            ..
        } = part
            && !name.is_empty()
            && leaves.is_empty()
        {
            leaves.push((vec!["namespace".to_owned(), name.clone()], nest(&[], 0)));
        }
        leaves.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(nest(&leaves, 0))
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
    match leaves {
        [(path, value), ..] if path.len() == depth => value.clone(),
        _ => Value::object(
            (leaves.chunk_by(|one, other| one.0[depth] == other.0[depth]))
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
