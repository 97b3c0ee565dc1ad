//! The output formats. Each is a function of the report and the list of policies.

mod changes;
mod diff;
mod explain;
mod github;
mod json;
mod junit;
mod paths;
mod sarif;
mod snippet;
mod text;
mod yaml;

use std::io::{self, BufWriter, Write};

use crate::set::Listing;
use crate::style::Palette;
pub use crate::style::escape;
pub use text::notes;
use usher_dry_run::{Level, Note, Place, Report};

/// What `-o` takes.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// What each policy changed and found
    #[default]
    Text,
    /// One result for each object
    Json,
    /// The inputs with the policies' changes
    Yaml,
    /// The policies' changes as a unified diff
    Diff,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, with one test case for each object
    Junit,
    /// Annotations for GitHub Actions
    Github,
}

/// Writes the format to standard output, and what it has no room for to standard error.
pub fn print(report: &Report, listing: &Listing, args: &super::Args) -> io::Result<()> {
    let (format, explain) = (args.output, args.explain);
    let palette = Palette::of(&io::stdout());
    let printed = write_to(io::stdout().lock(), |out| match format {
        Format::Text if args.quiet => text::findings(report, palette, out),
        Format::Text => text::render(report, listing, explain, palette, out),
        Format::Json => json::render(report, listing, explain, out),
        Format::Yaml => yaml::render(report, out),
        Format::Diff => diff::render(report, palette, out),
        Format::Sarif => sarif::render(report, out),
        Format::Junit => junit::render(report, out),
        Format::Github => github::render(report, out),
    });
    let palette = Palette::of(&io::stderr());
    let noted = write_to(io::stderr().lock(), |out| {
        match format {
            Format::Text | Format::Json => {}
            _ if explain => text::render(report, listing, explain, palette, out)?,
            Format::Github if args.quiet => {}
            Format::Github => text::policies(listing, palette, out)?,
            _ if args.quiet => text::findings(report, palette, out)?,
            _ => {
                text::findings(report, palette, out)?;
                text::policies(listing, palette, out)?;
            }
        }
        if !explain && !args.quiet {
            text::logs(report, palette, out)?;
        }
        notes(&report.notes, palette, out)
    });
    printed.and(noted)
}

/// Tells code scanning that nothing was checked. An empty file would not.
pub fn print_failure(message: &str) {
    let notes = vec![Note::new(Level::Error, Place::whole(&"".into()), message)];
    let report = Report {
        notes,
        results: Vec::new(),
    };
    // The error itself is about to be reported.
    write_to(io::stdout().lock(), |out| sarif::render(&report, out)).ok();
}

/// A reader that has seen enough, such as `head`, is not a failure.
fn write_to(
    stream: impl Write,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(stream);
    match render(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
