//! Where objects come from: a live cluster or a dump.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_json::Value;
use usher_cluster::{Cluster, ListError, ObjectName};
use usher_contract::KindPattern;
use usher_kubernetes::workloads::WorkloadTypes;

use usher_objects::{Dump, State};

/// A kind, or part of one object, that could not be read, which makes a result partial.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Gap {
    /// Such as `CronJob`.
    pub kind: String,
    /// None for all namespaces.
    pub namespace: Option<String>,
    /// Set if only this object is affected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Such as `forbidden`.
    pub reason: &'static str,
}

impl Gap {
    /// A kind that RBAC does not let this user list.
    pub fn forbidden(kind: &KindPattern, namespace: Option<&str>) -> Self {
        Self {
            kind: kind.kind.clone().unwrap_or_default(),
            namespace: namespace.map(str::to_owned),
            name: None,
            reason: "forbidden",
        }
    }

    fn too_deep(kind: &KindPattern, object: ObjectName) -> Self {
        Self {
            kind: kind.kind.clone().unwrap_or_default(),
            namespace: Some(object.namespace).filter(|namespace| !namespace.is_empty()),
            name: Some(object.name),
            reason: "nested too deeply",
        }
    }

    /// What is missing: `CronJob`, or `part of Widget big`.
    pub fn subject(&self) -> String {
        match &self.name {
            Some(name) => format!("part of {} {name}", self.kind),
            None => self.kind.clone(),
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, reason) = (self.subject(), self.reason);
        match &self.namespace {
            Some(namespace) => write!(f, "cannot list {kind} in namespace {namespace}: {reason}"),
            None => write!(f, "cannot list {kind} in all namespaces: {reason}"),
        }
    }
}

enum Origin {
    Live(Arc<Cluster>),
    Dump(Dump),
}

/// Objects, and the kinds that turned out to be unreadable.
pub struct Source {
    origin: Origin,
    workloads: WorkloadTypes,
    gaps: Mutex<BTreeSet<Gap>>,
}

impl Source {
    /// Each read is a paged list.
    pub fn live(cluster: Arc<Cluster>, workloads: &WorkloadTypes) -> Self {
        Self::new(Origin::Live(cluster), workloads)
    }

    /// What is not in the dump does not exist.
    pub fn dump(dump: Dump, workloads: &WorkloadTypes) -> Self {
        Self::new(Origin::Dump(dump), workloads)
    }

    fn new(origin: Origin, workloads: &WorkloadTypes) -> Self {
        Self {
            origin,
            workloads: workloads.clone(),
            gaps: Mutex::default(),
        }
    }

    /// The kinds that count as workloads.
    pub fn workloads(&self) -> &WorkloadTypes {
        &self.workloads
    }

    /// If this is a dump, answers lookups of the kinds whose group and name `keep` accepts.
    pub fn state(&self, keep: impl Fn(&str, &str) -> bool) -> Option<State> {
        match &self.origin {
            Origin::Live(_) => None,
            Origin::Dump(dump) => Some(dump.state_of(keep)),
        }
    }

    /// The cluster, unless this is a dump.
    pub fn cluster(&self) -> Option<&Arc<Cluster>> {
        match &self.origin {
            Origin::Live(cluster) => Some(cluster),
            Origin::Dump(_) => None,
        }
    }

    /// Visits a kind's objects in one namespace or in all. A forbidden kind is
    /// recorded in [`gaps`](Self::gaps), and one that is not served has no objects.
    pub async fn each(
        &self,
        kind: &KindPattern,
        namespace: Option<&str>,
        visit: impl FnMut(Value),
    ) -> Result<(), ListError> {
        match &self.origin {
            Origin::Dump(dump) => dump.objects(kind, namespace).for_each(visit),
            Origin::Live(cluster) => match cluster.list_all(kind, namespace, visit).await {
                Ok(()) | Err(ListError::NotServed(_)) => {}
                Err(ListError::Forbidden(_)) => {
                    self.recorded().insert(Gap::forbidden(kind, namespace));
                }
                Err(ListError::TooDeep(_, objects)) => {
                    self.recorded()
                        .extend(objects.into_iter().map(|it| Gap::too_deep(kind, it)));
                }
                Err(error) => return Err(error),
            },
        }
        Ok(())
    }

    /// What could not be read so far.
    pub fn gaps(&self) -> Vec<Gap> {
        self.recorded().iter().cloned().collect()
    }

    fn recorded(&self) -> MutexGuard<'_, BTreeSet<Gap>> {
        self.gaps.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
