//! The default output: for each object, which policy set which field and what
//! the policies found.

use std::io::{self, Write};

use usher_contract::pointer;
use usher_pipeline::{Action, LogLevel};

use super::{changes, explain, snippet};
use crate::set::Listing;
use crate::style::{BOLD, CYAN, DIM, GREEN, Palette, RED, YELLOW, escape};
use usher_dry_run::{Checked, Finding, Level, Note, Place, Report};

pub fn render(
    report: &Report,
    listing: &Listing,
    explain: bool,
    palette: Palette,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut needs_gap = false;
    for result in &report.results {
        if needs_gap {
            writeln!(out)?;
        }
        heading(result, palette, out)?;
        if explain {
            explain::render(result, palette, out)?;
        } else {
            changes_of(result, palette, out)?;
        }
        findings_of(result, palette, out)?;
        needs_gap = explain || !result.findings.is_empty();
    }
    let gap = if report.results.is_empty() { "" } else { "\n" };
    writeln!(out, "{gap}{}", listing.sentence())?;
    writeln!(out, "{}", palette.paint(BOLD, summary(report)))
}

/// Which policies ran, to go beside a format that has no place for that.
pub fn policies(listing: &Listing, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "{}: {}",
        palette.paint(CYAN, "note"),
        listing.sentence()
    )
}

/// The findings alone, to go beside a format that has no place for them.
pub fn findings(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for result in report
        .results
        .iter()
        .filter(|result| result.new_findings().next().is_some())
    {
        heading(result, palette, out)?;
        findings_of(result, palette, out)?;
    }
    Ok(())
}

/// What the policies logged, debugging aside.
pub fn logs(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for result in &report.results {
        for run in &result.runs {
            for line in run.logs.iter().filter(|line| line.level != LogLevel::Debug) {
                let (policy, level) = (&run.policy, line.level.as_str());
                let words = format!(
                    "{}: {policy} logged {level}: {}",
                    result.source, line.message
                );
                writeln!(out, "{}: {}", palette.paint(CYAN, "note"), escape(words))?;
            }
        }
    }
    Ok(())
}

pub fn notes(notes: &[Note], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for note in notes {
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
        "{}: {}{}: {verdict}",
        escape(source),
        palette.paint(BOLD, &result.identity),
        escape(
            result
                .rendered_by
                .as_ref()
                .map(|it| format!(" (in {it})"))
                .unwrap_or_default()
        )
    )
}

fn changes_of(result: &Checked, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for (change, words) in result.changes.iter().zip(changes::describe(result)) {
        writeln!(
            out,
            "  {} {}",
            palette.paint(CYAN, &change.policy),
            escape(words)
        )?;
    }
    Ok(())
}

fn findings_of(result: &Checked, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    if let repeats @ 1.. = result.findings.len() - result.new_findings().count() {
        writeln!(
            out,
            "  {} shown above, for another overlay",
            count(repeats, "finding")
        )?;
    }
    for finding in result.new_findings() {
        writeln!(out, "\n  {}", title(finding, palette))?;
        for line in finding.said.message.lines() {
            writeln!(out, "    {}", escape(line))?;
        }
        if !finding.also_in.is_empty() {
            writeln!(out, "    also in {}", escape(finding.also_in.join(", ")))?;
        }
        // The arrow stands over the snippet's gutter.
        let gutter = " ".repeat(finding.line.to_string().len());
        writeln!(
            out,
            "    {gutter}{} {}",
            palette.paint(DIM, "-->"),
            escape(result.place_of(finding))
        )?;
        for line in snippet::render(result, finding, palette)
            .unwrap_or_default()
            .lines()
        {
            writeln!(out, "    {line}")?;
        }
    }
    Ok(())
}

fn title(finding: &Finding, palette: Palette) -> String {
    let said = &finding.said;
    let style = match said.action {
        Action::Deny => RED,
        Action::Warn => YELLOW,
        Action::Audit => CYAN,
    };
    let field = said.path.as_deref().filter(|path| !path.is_empty());
    let field = field.map(|path| format!(": {}", pointer::to_field(path)));
    format!(
        "{} {}{}",
        palette.paint(style.bold(), said.action.as_str()),
        palette.paint(BOLD, finding.id()),
        escape(field.unwrap_or_default())
    )
}

pub fn summary(report: &Report) -> String {
    let results = &report.results;
    let changed = results
        .iter()
        .filter(|result| !result.patch.is_empty())
        .count();
    let denied = results.iter().filter(|result| !result.allowed).count();
    let warnings = report.findings().filter(|it| it.1.is_warning()).count();
    let (objects, warnings) = (count(results.len(), "object"), count(warnings, "warning"));
    let mut checked = format!("{objects} checked: {changed} changed, {denied} denied, {warnings}");
    if let lacking @ 1.. = report.without_crd() {
        checked += &format!("; {} had no CRD", count(lacking, "custom resource"));
    }
    match report.errors() {
        0 => checked,
        errors => format!("{checked}; {} could not be checked", count(errors, "input")),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
