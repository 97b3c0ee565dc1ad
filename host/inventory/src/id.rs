//! Workloads' ids: `kind:namespace:name`.

use std::fmt;

use serde_json::Value;
use usher_contract::{KindPattern, WorkloadKind};
use usher_kubernetes::kinds;
use usher_kubernetes::workloads::{WorkloadType, WorkloadTypes};

/// Names one workload. Ids sort by namespace, then kind, then name.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[allow(missing_docs)]
pub struct Id {
    pub namespace: String,
    pub kind: WorkloadType,
    pub name: String,
}

/// Text that is not an id.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum InvalidId {
    /// It does not have three parts.
    #[error("{0:?} is not an id: write kind:namespace:name, such as deployment:default:web")]
    Shape(String),
    /// Its first part names no workload kind.
    #[error("unknown kind {0:?}: the workload kinds are {1}")]
    Kind(String, String),
}

impl Id {
    /// An object's id, if it is a workload with a name.
    pub fn of(object: &Value, types: &WorkloadTypes) -> Option<Self> {
        let metadata = &object["metadata"];
        Some(Self {
            kind: types.of(object)?,
            namespace: metadata["namespace"].as_str().unwrap_or_default().into(),
            name: metadata["name"].as_str()?.into(),
        })
    }

    /// Reads `kind:namespace:name`, in which the kind is any word that kubectl would take.
    pub fn parse(text: &str, types: &WorkloadTypes) -> Result<Self, InvalidId> {
        let parts: Vec<_> = text.split(':').collect();
        let known = || Vec::from_iter(types.all().map(|kind| word_for(&kind))).join(", ");
        match parts[..] {
            [word, namespace, name] if !parts.contains(&"") => Ok(Self {
                kind: (types.all().find(|kind| is_called(kind, word)))
                    .ok_or_else(|| InvalidId::Kind(word.to_owned(), known()))?,
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err(InvalidId::Shape(text.to_owned())),
        }
    }
}

/// The kind in lower case, with its group if a built-in kind has the same name.
fn word_for(kind: &WorkloadType) -> String {
    let word = kind.name().to_ascii_lowercase();
    let bare = KindPattern {
        group: None,
        ..kind.pattern()
    };
    match kinds::group_of(&bare) {
        Some(group) if group != kind.group() => format!("{word}.{}", kind.group()),
        _ => word,
    }
}

fn is_called(kind: &WorkloadType, word: &str) -> bool {
    let short = kind.built_in().map(|kind| match kind {
        WorkloadKind::Pod => "po",
        WorkloadKind::Deployment => "deploy",
        WorkloadKind::ReplicaSet => "rs",
        WorkloadKind::ReplicationController => "rc",
        WorkloadKind::DaemonSet => "ds",
        WorkloadKind::StatefulSet => "sts",
        WorkloadKind::Job => "job",
        WorkloadKind::CronJob => "cj",
    });
    let (word, name) = (word.to_ascii_lowercase(), kind.name().to_ascii_lowercase());
    let (word, group) = word.split_once('.').unwrap_or((&word, kind.group()));
    group == kind.group()
        && (Some(word) == short || word == name || word.strip_suffix('s') == Some(&name))
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}",
            word_for(&self.kind),
            self.namespace,
            self.name
        )
    }
}

impl serde::Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
