//! The line of source that a finding is about.
//!
//! Only a bounded stretch around the field is read, so a file of one long line
//! costs no more than any other. The stretch never leaves the finding's own
//! object, whose neighbour on the line may be a Secret.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use usher_contract::pointer;
use usher_pipeline::Action;

use crate::style::{Palette, escape};
use usher_dry_run::{Checked, Finding, Spot};

/// The most bytes shown on each side of the marked text.
const MARGIN: usize = 40;
/// The most bytes marked.
const MAX_MARK: usize = 80;
const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// The snippet, unless it would show a Secret or point at nothing in particular.
pub fn render(result: &Checked, finding: &Finding, palette: Palette) -> Option<String> {
    if result.identity.kind.eq_ignore_ascii_case("Secret") {
        return None;
    }
    let (mark, spot) = (mark(finding)?, &finding.spot);
    let mut line = before(spot, mark.start)?;
    let start = line.len();
    line += &shown(spot.text.get(mark.clone())?);
    let annotation = AnnotationKind::Primary
        .span(start..line.len())
        .label(label(finding));
    line += &after(spot, mark.end)?;

    let level = match finding.said.action {
        Action::Deny => Level::ERROR,
        Action::Warn => Level::WARNING,
        Action::Audit => Level::HELP,
    };
    let snippet = Snippet::source(line)
        .line_start(finding.line as usize)
        .annotation(annotation);
    let renderer = if palette.is_coloured() {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    Some(
        renderer
            .term_width(200)
            .render(&[Group::with_level(level).element(snippet)]),
    )
}

/// The column after the last one marked.
pub fn end_column(finding: &Finding) -> Option<usize> {
    let marked = finding.spot.text.get(mark(finding)?)?;
    Some(finding.column as usize + marked.chars().count())
}

/// The field's key, and its value if that starts on the same line.
fn mark(finding: &Finding) -> Option<Range<usize>> {
    let spot = &finding.spot;
    let (location, object) = (spot.location, spot.document.range());
    let (head, value) = (location.head(), location.value);
    // An alias can lead into another object of a List.
    if head == spot.document || !object.contains(&head.range().start) {
        return None;
    }
    let has_value = location.exact && value.line == head.line && value.end > head.end;
    let start = head.range().start;
    let end = if has_value { value } else { head }.range().end;
    let end = spot
        .text
        .floor_char_boundary(end.min(object.end).min(start + MAX_MARK));
    let first_line = spot.text.get(start..end)?.split(LINE_ENDS).next()?;
    Some(start..start + first_line.trim_end().len())
}

fn before(spot: &Spot, end: usize) -> Option<String> {
    let text = &*spot.text;
    let from = text.ceil_char_boundary(end.saturating_sub(MARGIN));
    let line_start = text
        .get(from..end)?
        .rfind(LINE_ENDS)
        .map(|at| from + at + 1);
    let start = line_start.unwrap_or(from);
    let own = start.max(spot.document.range().start);
    let is_indent = text.get(start..own)?.trim_matches([' ', '-']).is_empty();
    Some(if is_indent && (line_start.is_some() || from == 0) {
        shown(text.get(start..end)?)
    } else {
        format!("...{}", shown(text.get(own..end)?))
    })
}

fn after(spot: &Spot, start: usize) -> Option<String> {
    let object_end = spot.document.range().end;
    let end = spot
        .text
        .floor_char_boundary(object_end.min(start + MARGIN));
    let rest = spot.text.get(start..end)?;
    Some(match rest.split_once(LINE_ENDS) {
        Some((line, _)) => shown(line),
        None if end == object_end => shown(rest),
        None => format!("{}...", shown(rest)),
    })
}

fn shown(source: &str) -> String {
    escape(source.replace('\t', " "))
}

/// Says so when the mark is on an ancestor of the field.
fn label(finding: &Finding) -> Option<String> {
    let path = finding
        .said
        .path
        .as_deref()
        .filter(|_| !finding.spot.location.exact)?;
    let name = pointer::segments(path)
        .filter(|segment| pointer::index(segment).is_none())
        .last()?;
    Some(escape(format!("`{name}` is not written here")))
}
