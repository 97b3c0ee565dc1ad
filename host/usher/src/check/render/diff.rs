//! `-o diff`: each changed object before and after, both as `-o yaml` would
//! write them, so that only the policies' changes show.

use std::io::{self, Write};

use anstyle::Style;
use similar::{ChangeTag, TextDiff};
use usher_manifest::to_yaml;

use crate::style::{BOLD, CYAN, GREEN, Palette, RED};
use usher_dry_run::{Checked, Report};

pub fn render(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let mut changed = report
        .results
        .iter()
        .filter(|result| !result.patch.is_empty());
    changed.try_for_each(|result| object(result, palette, out))
}

fn object(result: &Checked, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for marker in ["---", "+++"] {
        let header = format!("{marker} {} ({})", result.source.file, result.identity);
        writeln!(out, "{}", palette.paint(BOLD, header))?;
    }
    let (before, after) = (shown(&result.written), shown(&result.object));
    let diff = TextDiff::from_lines(&before, &after);
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(out, "{}", palette.paint(CYAN, hunk.header()))?;
        for line in hunk.iter_changes() {
            let style = match line.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            let text = format!("{}{}", line.tag(), line.value().trim_end_matches('\n'));
            writeln!(out, "{}", palette.paint(style, text))?;
        }
    }
    Ok(())
}

/// The lines around a change would otherwise show a Secret's values.
fn shown(object: &usher_objects::Packed) -> String {
    to_yaml(&usher_pipeline::without_secret_values(&object.unpack()))
}
