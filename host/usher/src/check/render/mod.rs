//! The output formats. Each is a function of the report alone.

mod changes;
mod diff;
mod json;
mod style;
mod text;
mod yaml;

use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};

use super::report::Report;
use style::Palette;
pub use style::escape;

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
}

/// Writes the format to standard output, and what it has no room for to standard error.
pub fn print(report: &Report, format: Format) -> io::Result<()> {
    let palette = Palette::new(AutoStream::choice(&io::stdout()) != ColorChoice::Never);
    let printed = write_to(io::stdout().lock(), |out| match format {
        Format::Text => text::render(report, palette, out),
        Format::Json => json::render(report, out),
        Format::Yaml => yaml::render(report, out),
        Format::Diff => diff::render(report, palette, out),
    });
    let palette = Palette::new(AutoStream::choice(&io::stderr()) != ColorChoice::Never);
    let noted = write_to(io::stderr().lock(), |out| {
        if matches!(format, Format::Yaml | Format::Diff) {
            text::findings(report, palette, out)?;
        }
        text::notes(report, palette, out)
    });
    printed.and(noted)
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
