//! The results, for a terminal or as JUnit.

use std::io::{self, Write};

use anstyle::Style;

use super::trial::Trial;
use crate::cli;
use crate::junit::{self, Status};
use crate::set::Listing;
use crate::style::{BOLD, DIM, GREEN, Palette, RED, YELLOW};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Junit,
}

pub fn print(
    trials: &[Trial],
    listing: Option<&Listing>,
    format: Format,
    verbose: bool,
) -> io::Result<()> {
    if let (Some(listing), Format::Junit) = (listing, format) {
        writeln!(io::stderr(), "note: {}", listing.sentence()).ok();
    }
    cli::print(&match format {
        Format::Text => text(trials, listing, verbose),
        Format::Junit => String::from_utf8_lossy(&junit(trials)?).into_owned(),
    })
}

pub fn junit(trials: &[Trial]) -> io::Result<Vec<u8>> {
    let cases = trials.iter().map(|trial| junit::Case {
        suite: trial.file.display().to_string(),
        name: trial.name.clone(),
        status: trial.status.clone(),
        output: trial.output.clone(),
    });
    let mut xml = Vec::new();
    junit::write("usher test", cases, &mut xml)?;
    Ok(xml)
}

fn text(trials: &[Trial], listing: Option<&Listing>, verbose: bool) -> String {
    let palette = Palette::of(&io::stdout());
    let mut lines = Vec::new();
    for trial in trials {
        let (style, word, faults) = match &trial.status {
            Status::Failed(faults) => (RED, "FAIL", faults.as_slice()),
            Status::Broken(cause) => (RED, "ERROR", std::slice::from_ref(cause)),
            Status::Skipped(reason) => (YELLOW, "skipped", std::slice::from_ref(reason)),
            Status::Passed if trial.revised.is_some() => (YELLOW, "updated", &[][..]),
            Status::Passed if verbose => (GREEN, "ok", &[][..]),
            Status::Passed => continue,
        };
        let place = format!("({}:{})", trial.file.display(), trial.line);
        let (word, place) = (palette.paint(style, word), palette.paint(DIM, place));
        let name = palette.paint(BOLD, &trial.name);
        lines.push(format!("{word} {name} {place}"));
        let indented = |style, line| format!("    {}", palette.paint(style, line));
        let details = faults.iter().flat_map(|fault| fault.lines());
        lines.extend(details.map(|line| indented(diff_style(line), line)));
        if verbose || !faults.is_empty() {
            let output = trial.output.iter().flat_map(|said| said.lines());
            lines.extend(output.map(|line| indented(DIM, line)));
        }
        lines.extend((!faults.is_empty()).then(String::new));
    }
    lines.extend(listing.map(Listing::sentence));
    lines.push(summary(trials));
    lines.join("\n") + "\n"
}

fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('-') => RED,
        Some('+') => GREEN,
        _ => Style::new(),
    }
}

fn summary(trials: &[Trial]) -> String {
    let count = |is: fn(&Trial) -> bool| trials.iter().filter(|trial| is(trial)).count();
    let passed = count(|trial| matches!(trial.status, Status::Passed));
    let skipped = count(|trial| matches!(trial.status, Status::Skipped(_)));
    let mut counts = format!(
        "{passed} passed, {} failed",
        trials.len() - passed - skipped
    );
    for (count, word) in [
        (skipped, "skipped"),
        (count(|trial| trial.revised.is_some()), "updated"),
    ] {
        if count > 0 {
            counts += &format!(", {count} {word}");
        }
    }
    counts
}
