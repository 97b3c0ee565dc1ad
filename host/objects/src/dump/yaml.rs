//! Cuts YAML into documents, and a block-style `List` into items, by their
//! indentation. A piece that does not stand alone fails to parse.

use std::io::BufRead;
use std::mem;

use serde_json::Value;
use usher_manifest::parse;

use super::Take;

pub(super) fn stream(input: &mut impl BufRead, take: Take) -> Option<()> {
    let (mut document, mut line) = (Document::default(), String::new());
    while input.read_line(&mut line).ok()? > 0 {
        if line.trim_end() == "---" {
            mem::take(&mut document).finish(take)?;
        } else {
            document.push(&line, take)?;
        }
        line.clear();
    }
    document.finish(take)
}

#[derive(Default)]
struct Document {
    /// Everything but the items.
    head: String,
    item: String,
    in_items: bool,
    had_items: bool,
    /// The column of the items' dashes.
    indent: Option<usize>,
}

impl Document {
    fn push(&mut self, line: &str, take: Take) -> Option<()> {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        let is_dash = text.starts_with("- ") || text.trim_end() == "-";
        if self.in_items && is_dash && *self.indent.get_or_insert(indent) == indent {
            self.finish_item(take)?;
        } else if indent == 0 && !text.trim_end().is_empty() && !text.starts_with('#') {
            self.in_items = text.trim_end() == "items:";
            if self.in_items {
                self.had_items = true;
                self.head.push_str("items: []\n");
                return Some(());
            }
        }
        let piece = if self.in_items {
            &mut self.item
        } else {
            &mut self.head
        };
        piece.push_str(line);
        Some(())
    }

    fn finish_item(&mut self, take: Take) -> Option<()> {
        for piece in parse(&self.item).ok()? {
            let Value::Array(items) = piece else {
                return None;
            };
            items.into_iter().try_for_each(&mut *take)?;
        }
        self.item.clear();
        Some(())
    }

    fn finish(mut self, take: Take) -> Option<()> {
        self.finish_item(take)?;
        let objects = parse(&self.head).ok()?;
        // Without its items, a list is nothing.
        (!self.had_items || objects.is_empty()).then_some(())?;
        objects.into_iter().try_for_each(take)
    }
}
