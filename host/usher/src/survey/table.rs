//! Columns of text. Every cell is escaped, so users' text stays text.

use std::fmt::Display;

use crate::style::escape;

/// A longer cell pushes its own row along, not the whole column.
const WIDEST_COLUMN: usize = 72;

pub struct Table {
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: &[&str]) -> Self {
        let mut table = Self {
            widths: vec![0; header.len()],
            rows: Vec::new(),
        };
        table.row(header);
        table
    }

    /// Adds a row. An empty cell shows as `-`.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        let cell = |(text, width): (_, &mut usize)| {
            let text = Some(escape(text)).filter(|text| !text.is_empty());
            let text = text.unwrap_or_else(|| "-".to_owned());
            *width = text.chars().count().clamp(*width, WIDEST_COLUMN);
            text
        };
        let row = cells.into_iter().zip(&mut self.widths).map(cell).collect();
        self.rows.push(row);
    }

    /// The lines not yet rendered. Later rows line up with them where they fit.
    pub fn render(&mut self) -> String {
        let mut text = String::new();
        for row in self.rows.drain(..) {
            for (cell, &width) in row.iter().zip(&self.widths) {
                text.push_str(&format!("{cell:width$}  "));
            }
            text.truncate(text.trim_end().len());
            text.push('\n');
        }
        text
    }
}
