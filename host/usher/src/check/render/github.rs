//! `-o github`: workflow commands, which GitHub Actions shows on the lines they name.

use std::io::{self, Write};

use usher_pipeline::Action;

use super::{paths, text};
use crate::style::escape_lines;
use usher_dry_run::{Level, Place, Report};

pub fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (result, finding) in report.findings() {
        let command = match finding.said.action {
            Action::Deny => "error",
            Action::Warn => "warning",
            Action::Audit => "notice",
        };
        annotate(
            command,
            &finding.id(),
            &result.place_of(finding),
            &result.sentence(finding),
            out,
        )?;
    }
    for note in &report.notes {
        let command = match note.level {
            Level::Error => "error",
            Level::Warning => "warning",
            // A step may have only a few annotations, and a skipped file needs none.
            Level::Note => continue,
        };
        annotate(command, "usher", &note.source, &note.message, out)?;
    }
    writeln!(out, "{}", text::summary(report))
}

fn annotate(
    command: &str,
    title: &str,
    place: &Place,
    message: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "::{command} ")?;
    if let Some(path) = paths::relative(&place.file) {
        write!(out, "file={},", property(&path.to_string_lossy()))?;
        if let Some((line, column)) = place.line.zip(place.column) {
            write!(out, "line={line},col={column},")?;
        }
    }
    writeln!(out, "title={}::{}", property(title), data(message))
}

fn data(text: &str) -> String {
    escape_lines(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
