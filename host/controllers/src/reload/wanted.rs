//! What should run. Any difference in it calls for a load.

use std::path::PathBuf;
use std::sync::Arc;

use usher_pipeline::{ModuleRef, PolicySpec};

use crate::reload::files::Stamp;

/// Names a policy and where it came from. Among those of one name, the first in sort order wins.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Id {
    pub name: String,
    pub layer: Layer,
}

impl Id {
    /// The Policy object's uid, unless the policy is configured.
    pub fn uid(&self) -> Option<&str> {
        match &self.layer {
            Layer::Object { uid } => Some(uid),
            Layer::Configured => None,
        }
    }
}

/// Where a policy came from. A Policy object overrides a configured policy of the same name.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Layer {
    Object { uid: String },
    Configured,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Wanted {
    /// None if it is too malformed to say what it matches.
    pub spec: Option<PolicySpec>,
    pub origin: Origin,
    /// Where the paths of a configured policy start.
    pub folder: PathBuf,
    /// The Policy object's `metadata.generation`, or zero for a configured policy.
    pub generation: i64,
}

/// Where a policy's module is to be had.
#[derive(Clone, PartialEq)]
pub(crate) enum Origin {
    /// It is bundled or in a registry, so the reference alone finds it.
    Named,
    File(Stamp),
    /// Base64, from a ConfigMap.
    Encoded(Arc<str>),
    /// Its ConfigMap has yet to be listed.
    Waiting,
    Failed(Failure),
}

/// Why a spec is not in force.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: &'static str,
    pub message: String,
}

impl Failure {
    /// The reason when the API server did not give out a module's ConfigMap, which may well exist.
    pub const UNREADABLE: &str = "Unreadable";

    pub(crate) fn invalid(message: String) -> Self {
        let reason = "InvalidSpec";
        Self { reason, message }
    }

    pub(crate) fn load(module: &ModuleRef, cause: impl std::fmt::Display) -> Self {
        Self {
            reason: "LoadFailed",
            message: format!("module {module}: {cause}"),
        }
    }
}
