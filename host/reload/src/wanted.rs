//! What should run. Any difference in it calls for a load.

use std::path::PathBuf;
use std::sync::Arc;

use usher_pipeline::PolicySpec;

use crate::files::Stamp;

/// Of two with one name, the lesser overrides.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Id {
    pub name: String,
    pub layer: Layer,
}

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
    /// That of the Policy object.
    pub generation: i64,
}

/// Where a policy's module is to be had.
#[derive(Clone, PartialEq)]
pub(crate) enum Origin {
    /// Its name says all: it is bundled, or in a registry.
    Named,
    File {
        folder: PathBuf,
        stamp: Stamp,
    },
    /// Base64, from a ConfigMap.
    Encoded(Arc<str>),
    /// Its ConfigMap has yet to be listed.
    Waiting,
    Failed(Failure),
}

/// Why a spec is not in force.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub reason: &'static str,
    pub message: String,
}

impl Failure {
    pub fn invalid(message: String) -> Self {
        let reason = "InvalidSpec";
        Self { reason, message }
    }

    pub fn load(module: &str, cause: impl std::fmt::Display) -> Self {
        Self {
            reason: "LoadFailed",
            message: format!("module {module}: {cause}"),
        }
    }
}
