//! Columns of text. Every cell is escaped, so users' text stays text.

use std::fmt::Display;

use textwrap::core::display_width;

use super::width::wrap;
use crate::style::escape;

/// A longer cell pushes its own row along, not the whole column.
const WIDEST_COLUMN: usize = 72;

const GUTTER: &str = "  ";
const EMPTY: &str = "-";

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
            let text = text.unwrap_or_else(|| EMPTY.to_owned());
            *width = display_width(&text).clamp(*width, WIDEST_COLUMN);
            text
        };
        let row = cells.into_iter().zip(&mut self.widths).map(cell).collect();
        self.rows.push(row);
    }

    /// The lines not yet rendered. Later rows line up with them where they fit.
    pub fn render(&mut self) -> String {
        let rows = self.rows.drain(..);
        rows.map(|row| line(&row, &self.widths) + "\n").collect()
    }

    /// The table in lines no wider than `width`, with nothing cut. For as long as it is too
    /// wide, the next of the `foldable` columns moves to a line of its own under each row.
    pub fn render_within(mut self, width: Option<usize>, foldable: &[usize]) -> String {
        let Some(width) = width else {
            return self.render();
        };
        let folded = (0..foldable.len())
            .map(|count| &foldable[..count])
            .find(|folded| self.fits(width, folded))
            .unwrap_or(foldable);
        let mut widths = without(&self.widths, folded);
        let others: usize = widths[1..].iter().map(|it| it + GUTTER.len()).sum();
        let first_heading = display_width(&self.rows[0][0]);
        widths[0] = widths[0].min(width.saturating_sub(others).max(first_heading));

        let mut text = String::new();
        for (index, row) in self.rows.iter().enumerate() {
            let mut cells = without(row, folded);
            // A first cell that its column cannot hold stands above the rows that share it.
            if display_width(&cells[0]) > widths[0] {
                let first = std::mem::take(&mut cells[0]);
                if self.rows[index - 1][0] != first {
                    text += &wrap(&first, width, "");
                }
            }
            let mut aligned = line(&cells, &widths);
            if display_width(&aligned) > width {
                aligned = line(&cells, &vec![0; cells.len()]);
            }
            text += &wrap(&aligned, width, "");
            for (column, cell) in row.iter().enumerate() {
                if index > 0 && folded.contains(&column) && cell != EMPTY {
                    text += &wrap(cell, width, GUTTER);
                }
            }
        }
        text
    }

    fn fits(&self, width: usize, folded: &[usize]) -> bool {
        let widths = without(&self.widths, folded);
        let mut rows = self.rows.iter();
        rows.all(|row| display_width(&line(&without(row, folded), &widths)) <= width)
    }
}

fn without<T: Clone>(cells: &[T], columns: &[usize]) -> Vec<T> {
    let cells = cells.iter().enumerate();
    let kept = cells.filter(|(column, _)| !columns.contains(column));
    kept.map(|(_, cell)| cell.clone()).collect()
}

fn line(cells: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, width) in cells.iter().zip(widths) {
        let padding = width.saturating_sub(display_width(cell));
        line += &format!("{cell}{:padding$}{GUTTER}", "");
    }
    line.truncate(line.trim_end().len());
    line
}
