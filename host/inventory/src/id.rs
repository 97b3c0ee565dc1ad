//! Workloads' ids: `kind:namespace:name`.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use usher_contract::{KindPattern, WorkloadKind};

/// Names one workload. Ids sort by namespace, then kind, then name.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[allow(missing_docs)]
pub struct Id {
    pub namespace: String,
    pub kind: WorkloadKind,
    pub name: String,
}

/// Text that is not an id.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum InvalidId {
    /// It does not have three parts.
    #[error("{0:?} is not an id: write kind:namespace:name, such as deployment:default:web")]
    Shape(String),
    /// Its first part names no workload kind.
    #[error("unknown kind {0:?}: the workload kinds are {kinds}", kinds = WorkloadKind::ALL.map(lower).join(", "))]
    Kind(String),
}

impl Id {
    /// An object's id, if it is a workload with a name.
    pub fn of(object: &Value) -> Option<Self> {
        let metadata = &object["metadata"];
        Some(Self {
            kind: workload_kind(object)?,
            namespace: metadata["namespace"].as_str().unwrap_or_default().into(),
            name: metadata["name"].as_str()?.into(),
        })
    }
}

/// The workload kind of an object, or of an owner reference.
pub fn workload_kind(object: &Value) -> Option<WorkloadKind> {
    WorkloadKind::find(group_of(object), object["kind"].as_str()?)
}

pub(crate) fn group_of(object: &Value) -> &str {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    api_version.split_once('/').unwrap_or_default().0
}

/// A workload kind as a [`Source`](crate::Source) is asked for it.
pub fn pattern(kind: WorkloadKind) -> KindPattern {
    KindPattern::exact(kind.group(), kind.name())
}

fn lower(kind: WorkloadKind) -> String {
    kind.name().to_ascii_lowercase()
}

/// Whether kubectl would take this word for the kind.
fn is_called(kind: WorkloadKind, word: &str) -> bool {
    let short = match kind {
        WorkloadKind::Pod => "po",
        WorkloadKind::Deployment => "deploy",
        WorkloadKind::ReplicaSet => "rs",
        WorkloadKind::ReplicationController => "rc",
        WorkloadKind::DaemonSet => "ds",
        WorkloadKind::StatefulSet => "sts",
        WorkloadKind::Job => "job",
        WorkloadKind::CronJob => "cj",
    };
    let word = word.to_ascii_lowercase();
    let (word, group) = word.split_once('.').unwrap_or((&word, kind.group()));
    group == kind.group()
        && (word == short || word.strip_suffix('s').unwrap_or(word) == lower(kind))
}

impl FromStr for Id {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let parts: Vec<_> = text.split(':').collect();
        match parts[..] {
            [word, namespace, name] if !parts.contains(&"") => Ok(Self {
                kind: (WorkloadKind::ALL.into_iter())
                    .find(|kind| is_called(*kind, word))
                    .ok_or_else(|| InvalidId::Kind(word.to_owned()))?,
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err(InvalidId::Shape(text.to_owned())),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", lower(self.kind), self.namespace, self.name)
    }
}

impl serde::Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
