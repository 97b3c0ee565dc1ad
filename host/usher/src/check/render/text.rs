//! The default output: for each object, which policy set which field and what
//! the policies found.

use std::io::{self, Write};

use usher_contract::pointer;
use usher_pipeline::Action;

use super::style::{BOLD, CYAN, GREEN, Palette, RED, YELLOW, escape};
use crate::check::report::{Checked, Finding, Level, Place, Report};

pub fn render(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for result in &report.results {
        heading(result, palette, out)?;
        for (change, description) in result.changes.iter().zip(super::changes::describe(result)) {
            writeln!(
                out,
                "  {} {}",
                palette.paint(CYAN, &change.policy),
                escape(description)
            )?;
        }
        findings_of(result, palette, out)?;
    }
    let gap = if report.results.is_empty() { "" } else { "\n" };
    writeln!(out, "{gap}{}", palette.paint(BOLD, summary(report)))
}

/// The findings alone, to go beside a format that has no place for them.
pub fn findings(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for result in report
        .results
        .iter()
        .filter(|result| !result.findings.is_empty())
    {
        heading(result, palette, out)?;
        findings_of(result, palette, out)?;
    }
    Ok(())
}

pub fn notes(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for note in &report.notes {
        let label = match note.level {
            Level::Error => palette.paint(RED, "error"),
            Level::Warning => palette.paint(YELLOW, "warning"),
            Level::Note => palette.paint(CYAN, "note"),
        };
        writeln!(
            out,
            "{label}: {}: {}",
            escape(&note.source),
            escape(&note.message)
        )?;
    }
    Ok(())
}

fn heading(result: &Checked, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let verdict = if result.allowed {
        palette.paint(GREEN, "allowed")
    } else {
        palette.paint(RED, "denied")
    };
    let source = Place {
        column: None,
        ..result.source.clone()
    };
    writeln!(
        out,
        "{}: {}: {verdict}",
        escape(source),
        palette.paint(BOLD, &result.identity)
    )
}

fn findings_of(result: &Checked, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for Finding { said, line, column } in &result.findings {
        let style = match said.action {
            Action::Deny => RED,
            Action::Warn => YELLOW,
            Action::Audit => CYAN,
        };
        let action = palette.paint(style, said.action.as_str());
        let field = said
            .path
            .as_deref()
            .map(|path| format!("{}, ", pointer::to_field(path)));
        let place = Place::at(&result.source.file, *line, *column);
        let title = format!(
            "{}/{} ({}{place})",
            said.policy,
            said.rule,
            field.unwrap_or_default()
        );
        writeln!(out, "  {action} {}", escape(title))?;
        for line in said.message.lines() {
            writeln!(out, "    {}", escape(line))?;
        }
    }
    Ok(())
}

fn summary(report: &Report) -> String {
    let results = &report.results;
    let changed = results
        .iter()
        .filter(|result| !result.patch.is_empty())
        .count();
    let denied = results.iter().filter(|result| !result.allowed).count();
    let warnings = results
        .iter()
        .flat_map(|result| &result.findings)
        .filter(|finding| finding.is_warning())
        .count();
    let (objects, warnings) = (count(results.len(), "object"), count(warnings, "warning"));
    let checked = format!("{objects} checked: {changed} changed, {denied} denied, {warnings}");
    match report.errors() {
        0 => checked,
        errors => format!("{checked}; {} could not be checked", count(errors, "input")),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
