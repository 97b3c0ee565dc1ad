//! Colour, and making users' text safe for a terminal or a CI log.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy)]
pub struct Palette {
    coloured: bool,
}

impl Palette {
    pub fn new(coloured: bool) -> Self {
        Self { coloured }
    }

    /// The text, escaped, in a style.
    pub fn paint(self, style: Style, text: impl Display) -> String {
        let style = if self.coloured { style } else { Style::new() };
        format!("{style}{}{style:#}", escape(text))
    }
}

/// One line that cannot move the cursor, reorder itself or command a CI runner.
pub fn escape(text: impl Display) -> String {
    let mut line = String::new();
    for c in text.to_string().chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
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
