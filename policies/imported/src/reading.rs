//! What a policy reads: declaring it, refusing what no guest is shown, and pointing a finding at it.

use usher_cel::reads::{NAMESPACE, Reads};
use usher_sdk::prelude::*;
use usher_sdk::rule::{EACH, PRESENCE, reads_secret_value};
use usher_sdk::{Rule, pointer};

use crate::document::SPEC;
use crate::facts::NAME_LABEL;
use crate::selector::Selector;

/// In a Secret it repeats the values.
const LAST_APPLIED: &str =
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
const HIDES_SECRETS: &str = "it reads a Secret's values, which Usher shows to no policy";

/// Adds a lookup, or adds to the one that there is of its kind.
pub fn look_up(mut needs: Needs, need: LookupNeed) -> Needs {
    match needs.lookups.iter_mut().find(|it| it.kind == need.kind) {
        Some(known) => known.reads.extend(need.reads),
        None => needs.lookups.push(need),
    }
    needs
}

/// Adds a lookup of the `paths` in objects of a kind, unless those are kept from every guest.
pub fn look_up_paths(needs: Needs, kind: &str, paths: Vec<String>) -> Result<Needs, String> {
    let is_kept = |path: &String| {
        [
            "/apiVersion",
            "/kind",
            "/type",
            "/metadata/name",
            "/metadata/namespace",
            "/metadata/-",
            "/-",
        ]
        .iter()
        .any(|it| pointer::is_within(path, it))
    };
    match paths
        .iter()
        .find(|path| kind == "core/Secret" && !is_kept(path))
    {
        Some(_) => Err(
            "it looks up a Secret, of which Usher shows a policy only the name and type".to_owned(),
        ),
        None => Ok(look_up(
            needs,
            LookupNeed::kind(kind)
                .reads(["/metadata/name"])
                .reads(paths),
        )),
    }
}

pub fn cannot_look_up(what: &str, reason: Unknown) -> String {
    match reason {
        Unknown::NoSource => {
            format!("{what}: not at hand; give that among the inputs or with --state")
        }
        reason => format!("cannot look up {what}: {reason}"),
    }
}

/// Adds what a `namespaceSelector` reads, of the request's Namespace or of a Namespace that is the object.
pub fn select_namespaces(needs: Needs, selector: &Selector) -> Needs {
    match selector.keys().all(|key| key == NAME_LABEL) {
        true => needs,
        false => look_up(needs, LookupNeed::kind("Namespace").reads(selector.paths()))
            .reads(selector.paths()),
    }
}

/// Adds what expressions read.
pub fn declare(mut needs: Needs, reads: &Reads) -> Needs {
    let others = std::mem::take(&mut needs.lookups);
    others.into_iter().fold(reads.declare(needs), look_up)
}

/// The paths that some expressions read in the object.
pub fn in_object(reads: &Reads) -> Vec<String> {
    let mut paths = reads.paths();
    paths.retain(|path| path.is_empty() || path.starts_with('/'));
    paths
}

/// A rule that says what it reads, so that a misspelt field is reported at the `setting`.
pub fn rule(id: &str, paths: &[String], setting: String) -> Rule {
    let mut rule = Rule::new(id).reads(paths);
    rule.setting = Some(setting);
    rule
}

/// What a policy reads that is kept from every guest, so that its answer would be wrong.
#[derive(Clone, Copy)]
pub struct Hidden {
    reads_data: bool,
}

impl Hidden {
    /// Refuses a policy that is certain to read it.
    pub fn of_reads(reads: &Reads, needs: &Needs) -> Result<Self, String> {
        Self::of(
            &[
                in_object(reads),
                reads
                    .under(NAMESPACE)
                    .into_iter()
                    .filter(|it| it.starts_with("/metadata/"))
                    .collect(),
            ]
            .concat(),
            needs,
        )
    }

    pub fn of(paths: &[String], needs: &Needs) -> Result<Self, String> {
        if paths
            .iter()
            .any(|path| pointer::is_within(path, "/metadata/managedFields"))
        {
            return Err(format!(
                "{SPEC}: it reads metadata.managedFields, which Usher shows to no policy"
            ));
        }
        let may_read_data = |path: &String| match path.strip_prefix("/*") {
            Some(rest) => reads_secret_value(&format!("/data{rest}")),
            None => reads_secret_value(path) || path == LAST_APPLIED,
        };
        let reads_data = paths.iter().any(may_read_data);
        match reads_data
            && matches!(&needs.kinds[..], [only] if only == "Secret" || only == "core/Secret")
        {
            true => Err(format!("{SPEC}: {HIDES_SECRETS}")),
            false => Ok(Self { reads_data }),
        }
    }

    /// A policy for several kinds may mean a ConfigMap's `data`, and fails only on a Secret.
    pub fn check(self, request: &Request) -> Result<(), String> {
        match self.reads_data && is_secret(request) {
            true => Err(HIDES_SECRETS.to_owned()),
            false => Ok(()),
        }
    }
}

pub fn is_secret(request: &Request) -> bool {
    (request.group(), request.kind()) == ("", "Secret")
}

/// The narrowest field of the object that holds all that was read of it. These
/// formats name no field at fault, and this is the best line to show.
pub fn place(paths: &[String], object: Node) -> String {
    let is_identity = |path: &&String| {
        [
            "/apiVersion",
            "/kind",
            "/metadata/name",
            "/metadata/namespace",
        ]
        .iter()
        .any(|it| pointer::is_within(path, it))
    };
    let reached = paths
        .iter()
        .filter(|path| !is_identity(path))
        .map(|path| reach(path, object));
    let reached = Vec::from_iter(reached);
    let is_deepest = |path: &&String| {
        !reached
            .iter()
            .any(|other| other != *path && pointer::is_within(other, path))
    };
    let common = |mut one: String, other: String| {
        while !pointer::is_within(&other, &one) {
            one.truncate(one.rfind('/').unwrap_or(0));
        }
        one
    };
    reached
        .iter()
        .filter(is_deepest)
        .cloned()
        .reduce(common)
        .unwrap_or_default()
}

/// How far a path leads to one place in the object.
fn reach(path: &str, mut node: Node) -> String {
    for key in pointer::segments(path).take_while(|key| key != PRESENCE) {
        let child = match &*key {
            "*" | EACH if node.is_array() && node.declared_items().count() == 1 => {
                node.declared_items().flatten().next()
            }
            key => node
                .declared_entries()
                .find(|(own, _)| *own == key)
                .map(|(_, child)| child),
        };
        match child.and_then(Node::present) {
            Some(child) => node = child,
            None => break,
        }
    }
    node.path()
}
