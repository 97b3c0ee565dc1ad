//! How a result says that some kinds could not be read.

use std::io::{self, Write};

use serde::Serialize;
use usher_inventory::Gap;

use crate::style::escape;

/// For `#[serde(flatten)]` in a JSON result.
#[derive(Serialize)]
pub struct Partial {
    partial: bool,
    gaps: Vec<Gap>,
}

impl Partial {
    pub fn new(gaps: Vec<Gap>) -> Self {
        let partial = !gaps.is_empty();
        Self { partial, gaps }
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
        format!(
            "\nThis result is partial: {} could not be listed.\n",
            kinds.join(", ")
        )
    }
}
