//! Fits text to the terminal.

use std::{env, io};

use rustix::termios::tcgetwinsize;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use crate::style::escape;

const NARROWEST: usize = 20;

/// `COLUMNS`, or else the width of the terminal on standard output. A pipe has none.
pub fn of_stdout() -> Option<usize> {
    let given = env::var("COLUMNS")
        .ok()
        .and_then(|it| it.parse::<usize>().ok());
    let measured = tcgetwinsize(io::stdout()).ok().map(|it| it.ws_col.into());
    let width = given.into_iter().chain(measured).find(|width| *width > 0)?;
    Some(width.max(NARROWEST))
}

/// One escaped line as indented lines of at most `width` columns.
pub fn wrap(line: &str, width: usize, indent: &str) -> String {
    if indent.len() + display_width(line) <= width {
        return format!("{indent}{line}\n");
    }
    // A break can bring `::` to the start of a line, so each is escaped again, which takes a column.
    let options = Options::new(width - 1)
        .initial_indent(indent)
        .subsequent_indent("    ")
        .word_splitter(WordSplitter::NoHyphenation);
    let lines = textwrap::wrap(line, options).into_iter();
    lines.map(|line| escape(line) + "\n").collect()
}

/// Every line of an escaped text, wrapped if there is a width.
pub fn fit(text: String, width: Option<usize>) -> String {
    match width {
        Some(width) => text.lines().map(|line| wrap(line, width, "")).collect(),
        None => text,
    }
}
