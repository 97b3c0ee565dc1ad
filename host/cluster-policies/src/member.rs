//! What runs under one name.

use std::sync::Arc;

use usher_loader::DocumentSource;
use usher_pipeline::Policy;

/// One name in a set, and what runs under it.
pub struct Member {
    pub name: String,
    pub source: DocumentSource,
    pub version: Version,
}

/// Each text says why the policy as it is written is not what runs.
pub enum Version {
    Current(Arc<Policy>),
    /// Its last good version, or the configured policy that it would override.
    LastGood(Arc<Policy>, String),
    /// The cluster has no version either. A placeholder lets its `onError`
    /// decide, for the kinds that it can be seen to name.
    NeverLoaded(Option<Arc<Policy>>, String),
    /// The cluster may run a version that is not to be had here.
    Unavailable(String),
}

impl Version {
    /// What goes into the pipeline.
    pub fn policy(&self) -> Option<&Arc<Policy>> {
        match self {
            Self::NeverLoaded(placeholder, _) => placeholder.as_ref(),
            _ => self.loaded(),
        }
    }

    /// The policy, if one of its versions loaded.
    pub fn loaded(&self) -> Option<&Arc<Policy>> {
        match self {
            Self::Current(policy) | Self::LastGood(policy, _) => Some(policy),
            Self::NeverLoaded(..) | Self::Unavailable(_) => None,
        }
    }

    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Current(_) => None,
            Self::LastGood(_, cause) | Self::NeverLoaded(_, cause) | Self::Unavailable(cause) => {
                Some(cause)
            }
        }
    }
}
