//! Colour, and making users' text safe for a terminal or a CI log.

use std::fmt::Display;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// The `--color` option.
#[derive(clap::Args)]
pub struct Colour {
    /// When to use colour; `auto` does on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", value_enum, default_value_t)]
    color: clap::ColorChoice,
}

impl Colour {
    /// Makes the choice hold for all that is printed from now on.
    pub fn apply(&self) {
        let choice = match self.color {
            clap::ColorChoice::Auto => ColorChoice::Auto,
            clap::ColorChoice::Always => ColorChoice::Always,
            clap::ColorChoice::Never => ColorChoice::Never,
        };
        choice.write_global();
    }
}

#[derive(Clone, Copy)]
pub struct Palette {
    coloured: bool,
}

impl Palette {
    /// The palette that suits a stream.
    pub fn of(stream: &impl RawStream) -> Self {
        Self {
            coloured: AutoStream::choice(stream) != ColorChoice::Never,
        }
    }

    pub fn is_coloured(self) -> bool {
        self.coloured
    }

    /// The text, escaped, in a style.
    pub fn paint(self, style: Style, text: impl Display) -> String {
        let style = if self.coloured { style } else { Style::new() };
        format!("{style}{}{style:#}", escape(text))
    }
}

/// One line that cannot move the cursor, reorder itself, command a CI runner
/// or be refused by an XML parser.
pub fn escape(text: impl Display) -> String {
    let mut line = String::new();
    for c in text.to_string().chars() {
        if c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
        {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    let indent = line.len() - line.trim_start().len();
    if line[indent..].starts_with("::") {
        line.insert(indent, '\\');
    }
    line.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

/// Like [`escape`], but line breaks are kept.
pub fn escape_lines(text: &str) -> String {
    text.lines().map(escape).collect::<Vec<_>>().join("\n")
}
