//! Which workload each workload belongs to.

use std::collections::HashMap;

use serde_json::Value;

use usher_kubernetes::workloads::WorkloadTypes;

use crate::Id;

/// The owner references among workloads.
#[derive(Default)]
pub struct Owners {
    types: WorkloadTypes,
    nodes: HashMap<Id, Node>,
}

struct Node {
    uid: Option<Box<str>>,
    owner: Option<(Id, Option<Box<str>>)>,
}

impl Owners {
    pub fn new(types: &WorkloadTypes) -> Self {
        Self {
            types: types.clone(),
            nodes: HashMap::new(),
        }
    }

    /// The kinds that count as workloads.
    pub fn types(&self) -> &WorkloadTypes {
        &self.types
    }

    /// Records a workload and returns its id. Anything else is ignored.
    pub fn insert(&mut self, object: &Value) -> Option<Id> {
        let id = Id::of(object, &self.types)?;
        let metadata = &object["metadata"];
        let node = Node {
            uid: metadata["uid"].as_str().map(Box::from),
            owner: owner(metadata, &id.namespace, &self.types),
        };
        self.nodes.insert(id.clone(), node);
        Some(id)
    }

    /// Forgets a workload. What it owned now stands alone.
    pub fn remove(&mut self, id: &Id) {
        self.nodes.remove(id);
    }

    /// The direct owner, if it has been inserted and is not a later namesake.
    pub fn parent(&self, id: &Id) -> Option<&Id> {
        let (owner, wanted) = self.nodes.get(id)?.owner.as_ref()?;
        let actual = &self.nodes.get(owner)?.uid;
        (wanted.is_none() || actual.is_none() || wanted == actual).then_some(owner)
    }

    /// Whether it names a workload as its owner, known or not.
    pub fn names_owner(&self, id: &Id) -> bool {
        self.nodes.get(id).is_some_and(|node| node.owner.is_some())
    }

    /// The workload, then its owners from the nearest up, each once.
    pub fn chain<'a>(&'a self, id: &'a Id) -> Vec<&'a Id> {
        let (mut chain, mut current) = (vec![id], id);
        while let Some(parent) = self
            .parent(current)
            .filter(|parent| !chain.contains(parent))
        {
            chain.push(parent);
            current = parent;
        }
        chain
    }

    /// The highest known owner, or the workload itself. Anyone can write a
    /// reference, so a cycle must hide nothing: its least id stands for it.
    pub fn top(&self, id: &Id) -> Id {
        let chain = self.chain(id);
        let last = chain.last().copied().unwrap_or(id);
        let again = self.parent(last);
        let cycle = chain.into_iter().skip_while(|seen| Some(*seen) != again);
        cycle.min().unwrap_or(last).clone()
    }
}

/// The controller if it is a workload, or else the first owner that is one.
fn owner(
    metadata: &Value,
    namespace: &str,
    types: &WorkloadTypes,
) -> Option<(Id, Option<Box<str>>)> {
    let reference = (metadata["ownerReferences"].as_array()?.iter())
        .filter(|reference| types.of(reference).is_some())
        .min_by_key(|reference| reference["controller"] != true)?;
    let id = Id {
        namespace: namespace.to_owned(),
        kind: types.of(reference)?,
        name: reference["name"].as_str()?.to_owned(),
    };
    Some((id, reference["uid"].as_str().map(Box::from)))
}
