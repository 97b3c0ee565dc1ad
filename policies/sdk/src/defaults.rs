//! What defaulting policies have in common: the opt-out, and filling in only
//! what is absent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Needs, Node, Reply, Request, Workload, WorkloadKind};

/// With the value `skip`, on a workload or its template, turns defaults off.
pub const OPT_OUT: &str = "usher.dev/defaults";

/// Which objects a policy that edits the pod spec applies to.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub enum Scope {
    /// Pods and pod templates.
    #[default]
    All,
    /// Pods only, which leaves templates as they were written.
    Pods,
}

impl Scope {
    /// What [`needs`] gives for this scope, with custom workload kinds if it has templates.
    pub fn needs(self) -> Needs {
        match self {
            Self::All => needs(self.kinds()).custom_workloads(),
            Self::Pods => needs(self.kinds()),
        }
    }

    /// The kinds in this scope.
    pub fn kinds(self) -> impl Iterator<Item = WorkloadKind> {
        (WorkloadKind::ALL.into_iter())
            .filter(move |kind| self == Self::All || *kind == WorkloadKind::Pod)
    }
}

/// CREATE and UPDATE of these kinds, with the paths that [`target`] reads.
pub fn needs(kinds: impl IntoIterator<Item = WorkloadKind>) -> Needs {
    Needs::workloads_of(kinds).reads([
        crate::pointer::join("/metadata/annotations", OPT_OUT),
        annotation_path(OPT_OUT),
    ])
}

/// The path that declares one annotation of the pod template.
pub fn annotation_path(key: &str) -> String {
    crate::pointer::join("template:/metadata/annotations", key)
}

/// The workload to default and, on UPDATE, the stored one. There is none if it
/// has [opted out](OPT_OUT).
///
/// Given a stored workload, default only what is new, and take a default that
/// the update omits from the stored one. Working it out again could give
/// another value, and so a rollout.
pub fn target<'r>(request: &'r Request) -> Option<(Workload<'r>, Option<Workload<'r>>)> {
    let workload = request.workload()?;
    let own = workload.metadata().get("annotations").get(OPT_OUT);
    let skipped = own.text() == "skip" || workload.template_annotation(OPT_OUT).text() == "skip";
    (!skipped).then(|| (workload, request.old_workload()))
}

/// A map of strings, such as labels, that gains entries and never loses or
/// changes one. The policy must declare the whole map as a write.
#[derive(Debug)]
pub struct Filling<'a> {
    map: Node<'a>,
    added: BTreeMap<&'a str, &'a str>,
}

impl<'a> Filling<'a> {
    /// Starts from what the map holds. It may be absent.
    pub fn new(map: Node<'a>) -> Self {
        Self {
            map,
            added: BTreeMap::new(),
        }
    }

    /// The written or added value of a key.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        (self.map.get(key).as_str()).or_else(|| self.added.get(key).copied())
    }

    /// Adds an entry, unless the key has a value already. `None` adds nothing.
    pub fn fill(&mut self, key: &'a str, value: impl Into<Option<&'a str>>) {
        if let Some(value) = value.into().filter(|_| !self.map.get(key).exists()) {
            self.added.entry(key).or_insert(value);
        }
    }

    /// Makes the edits. Something that is not a map is left for validation.
    pub fn write(self, reply: &mut Reply) {
        // The host would take a key of digits under an absent map for an index.
        let has_index = (self.added.keys()).any(|key| crate::pointer::index(key).is_some());
        if has_index && !self.map.exists() {
            reply.set(self.map, &self.added);
        } else if self.map.is_object() || !self.map.exists() {
            for (key, value) in self.added {
                reply.set(self.map.get(key), value);
            }
        }
    }
}
