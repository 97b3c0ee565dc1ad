//! `-o json`: the report itself.

use std::io::{self, Write};

use serde::Serialize;

use super::explain::{self, Step};
use crate::set::Listing;
use usher_dry_run::{Checked, Note, Report};

#[derive(Serialize)]
struct Output<'a> {
    results: Vec<Entry<'a>>,
    notes: &'a [Note],
    #[serde(rename = "withoutCrd")]
    without_crd: usize,
    #[serde(flatten)]
    listing: &'a Listing,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    result: &'a Checked,
    /// Only when asked for, since times differ from run to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    explain: Option<Vec<Step<'a>>>,
}

pub fn render(
    report: &Report,
    listing: &Listing,
    explain: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let results = report.results.iter().map(|result| Entry {
        result,
        explain: explain.then(|| explain::steps(result)),
    });
    let output = Output {
        results: results.collect(),
        notes: &report.notes,
        without_crd: report.without_crd(),
        listing,
    };
    serde_json::to_writer_pretty(&mut *out, &output)?;
    writeln!(out)
}
