//! What a user must know about the policies that were read.

use serde::Serialize;
use usher_dry_run::Level;

#[derive(Clone, Eq, PartialEq, Serialize)]
pub struct Notice {
    /// `Error` means that the cluster may run something that the command did not.
    pub level: Level,
    pub message: String,
}

impl Notice {
    pub(crate) fn error(message: String) -> Self {
        let level = Level::Error;
        Self { level, message }
    }

    pub(crate) fn warning(message: String) -> Self {
        let level = Level::Warning;
        Self { level, message }
    }

    pub(crate) fn note(message: String) -> Self {
        let level = Level::Note;
        Self { level, message }
    }
}
