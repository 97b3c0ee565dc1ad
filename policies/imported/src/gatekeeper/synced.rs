//! Which kinds a template's `data.inventory` must hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use usher_kubernetes::schema;
use usher_sdk::rule::PRESENCE;
use usher_sdk::{Needs, pointer};

use crate::document::items;
use crate::matching::lookup_pattern;
use crate::reading::look_up_paths;

const REQUIRES: &str = "metadata.gatekeeper.sh/requires-sync-data";
pub const NAMESPACES: &str = "core/Namespace";

/// What stands in for the objects that Gatekeeper copies.
pub struct Copies {
    pub read: Vec<Synced>,
    /// The API versions of the kinds that it copies and the template does not read.
    /// Each is taken to have some object everywhere.
    pub unread: BTreeSet<String>,
    pub lists_namespaces: bool,
}

impl Copies {
    pub fn new(
        paths: &[String],
        lists_namespaces: bool,
        documents: &[Json],
    ) -> Result<Self, String> {
        let read = Synced::all(paths, documents)?;
        let is_read = |it: &(String, String)| {
            read.iter()
                .any(|own| own.api_version == it.0 && own.kind == it.1)
        };
        let mut unread = BTreeSet::from_iter(
            named_kinds(documents)?
                .into_iter()
                .filter(|it| !is_read(it))
                .map(|it| it.0),
        );
        if !documents
            .iter()
            .any(|it| it["kind"] == "Config" || it["kind"] == "SyncSet")
        {
            unread.insert("v1".to_owned());
        }
        let lists_namespaces = lists_namespaces && !unread.is_empty();
        Ok(Self {
            read,
            unread,
            lists_namespaces,
        })
    }

    pub fn declare(&self, mut needs: Needs) -> Result<Needs, String> {
        if self.lists_namespaces {
            needs = look_up_paths(needs, NAMESPACES, Vec::new())?;
        }
        self.read
            .iter()
            .try_fold(needs, |needs, kind| kind.declare(needs))
    }
}

/// A kind in one version, and what a template reads of its objects.
pub struct Synced {
    pub api_version: String,
    pub kind: String,
    pub pattern: String,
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
fn is_dropped((api_version, kind): &(String, String)) -> bool {
    schema::removed_in(api_version, kind).is_some()
}

impl Synced {
    /// The kinds that these paths in the inventory lead to.
    fn all(paths: &[String], documents: &[Json]) -> Result<Vec<Self>, String> {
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
        all.retain(|it, _| !is_dropped(it));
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
        // In one version only, or each object would be there twice.
        if !all.iter().any(|it| it.1 == kind && !is_dropped(it)) {
            let newest = schema::kinds().filter(|it| it.1 == kind).max();
            all.extend(newest.map(|(api_version, kind)| (api_version.to_owned(), kind.to_owned())));
        }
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

    fn declare(&self, needs: Needs) -> Result<Needs, String> {
        let paths = self
            .paths
            .iter()
            .cloned()
            .chain(["/metadata/namespace".to_owned()]);
        look_up_paths(needs, &self.pattern, paths.collect())
    }
}
