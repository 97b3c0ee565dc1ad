//! How a result says that some kinds could not be read, or some policies not run.

use std::io::{self, Write};

use serde::Serialize;
use usher_inventory::Gap;

use crate::style::escape;

/// For `#[serde(flatten)]` in a JSON result.
#[derive(Serialize)]
pub struct Partial {
    partial: bool,
    gaps: Vec<Gap>,
    #[serde(skip)]
    lacks_policies: bool,
}

impl Partial {
    pub fn new(gaps: Vec<Gap>) -> Self {
        let partial = !gaps.is_empty();
        Self {
            partial,
            gaps,
            lacks_policies: false,
        }
    }

    /// The same, and partial also if some of the policies could not be run.
    pub fn lacking_policies(self, lacks_policies: bool) -> Self {
        Self {
            partial: self.partial || lacks_policies,
            lacks_policies,
            ..self
        }
    }

    pub fn lacks_policies(&self) -> bool {
        self.lacks_policies
    }

    /// One line on stderr for each gap.
    pub fn warn(&self) {
        for gap in &self.gaps {
            writeln!(
                io::stderr(),
                "warning: {}; the result is partial",
                escape(gap)
            )
            .ok();
        }
    }

    /// The line under a table. Empty for a whole result.
    pub fn footer(&self) -> String {
        if !self.partial {
            return String::new();
        }
        let kinds: Vec<_> = self.gaps.iter().map(|gap| escape(gap.subject())).collect();
        let unlisted = format!("{} could not be listed", kinds.join(", "));
        let causes = [
            (!kinds.is_empty()).then_some(unlisted.as_str()),
            (self.lacks_policies).then_some("not all of the cluster's policies could be run"),
        ];
        let causes = Vec::from_iter(causes.into_iter().flatten()).join(", and ");
        format!("\nThis result is partial: {causes}.\n")
    }
}
