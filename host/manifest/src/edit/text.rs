//! Finding places in YAML text.

use crate::SourceMap;
use crate::source_map::{Children, Member};

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Where the line break after this offset starts.
pub(super) fn line_end(text: &str, at: usize) -> usize {
    text[at..]
        .find(['\r', '\n'])
        .map_or(text.len(), |length| at + length)
}

/// The white space before an offset, if nothing else precedes it on its line.
pub(super) fn leading_space(text: &str, at: usize) -> Option<&str> {
    let before = text[..at].trim_end_matches([' ', '\t']);
    (before.is_empty() || before.ends_with('\n')).then(|| &text[before.len()..at])
}

pub(super) fn has_comment(text: &str) -> bool {
    text.split_whitespace().any(|word| word.starts_with('#'))
}

/// The offset of the dash that introduces an item of a block list.
pub(super) fn dash_before(text: &str, item: &SourceMap) -> Option<usize> {
    let stands_alone = |at: &usize| {
        text[at + 1..].starts_with(char::is_whitespace)
            && text[line_start(text, *at)..*at]
                .chars()
                .all(|c| c == ' ' || c == '-')
    };
    let dashes = text[..item.span.start as usize].rmatch_indices('-');
    dashes.map(|(at, _)| at).find(stands_alone)
}

/// The members that are written in a map, rather than merged into it.
pub(super) fn own_members(map: &SourceMap) -> impl Iterator<Item = &Member> {
    let members = match &map.children {
        Children::Members(members) => &members[..],
        _ => &[],
    };
    members
        .iter()
        .filter(|member| member.key.start >= map.span.start)
}

pub(super) fn items(list: &SourceMap) -> &[SourceMap] {
    match &list.children {
        Children::Items(items) => items,
        _ => &[],
    }
}

/// Whether a value was left out, as in `key:`. Its span says nothing of where.
pub(super) fn is_unwritten(text: &str, node: &SourceMap) -> bool {
    matches!(node.children, Children::None) && matches!(text[node.span.range()].trim(), "" | ":")
}

/// The offset after a member's last character.
pub(super) fn member_end(text: &str, member: &Member) -> usize {
    match is_unwritten(text, &member.value) {
        true => after_colon(text, member.key.end as usize),
        false => end(text, &member.value),
    }
}

pub(super) fn after_colon(text: &str, key_end: usize) -> usize {
    let rest = text[key_end..].trim_start_matches([' ', '\t']);
    rest.strip_prefix(':')
        .map_or(key_end, |rest| text.len() - rest.len())
}

/// The offset after a value's last character, before any blank lines or comments.
pub(super) fn end(text: &str, node: &SourceMap) -> usize {
    let inner = match text[node.span.range()].starts_with(['{', '[', '*']) {
        true => None,
        false => last_child_end(text, node),
    };
    inner.unwrap_or_else(|| scalar_end(text, node))
}

/// Blank lines belong to a block scalar if it keeps them with `+`, or if they are indented beyond its text.
fn scalar_end(text: &str, node: &SourceMap) -> usize {
    let mut end = text[..node.span.end as usize].trim_end().len();
    let Some((header, indent)) = block_header(text, node) else {
        return end;
    };
    let mut at = end;
    for line in text[end..]
        .split_inclusive('\n')
        .take_while(|it| it.trim().is_empty())
    {
        let spaces = line.trim_end_matches(['\r', '\n']).len();
        if header.contains('+') || spaces > indent {
            end = at + spaces;
        }
        at += line.len();
    }
    end
}

/// The `|+` or the like of a block scalar, and the indentation of its text.
fn block_header<'a>(text: &'a str, node: &SourceMap) -> Option<(&'a str, usize)> {
    let is_header = |word: &&str| {
        word.len() <= 3
            && word.starts_with(['|', '>'])
            && word[1..].chars().all(|c| "+-123456789".contains(c))
    };
    let start = node.span.start as usize;
    let own = text[start..].split_whitespace().next().filter(is_header);
    let before = text[..start].trim_end();
    let above = || {
        before[line_start(before, before.len())..]
            .split_whitespace()
            .take_while(|it| !it.starts_with('#'))
            .last()
            .filter(is_header)
    };
    let body = if own.is_some() {
        line_end(text, start)
    } else {
        before.len()
    };
    let first = text[body..]
        .lines()
        .skip(1)
        .find(|it| !it.trim().is_empty())
        .unwrap_or_default();
    Some((own.or_else(above)?, first.len() - first.trim_start().len()))
}

pub(super) fn last_child_end(text: &str, node: &SourceMap) -> Option<usize> {
    let member = own_members(node).max_by_key(|member| member.key.start);
    (member.map(|member| member_end(text, member))).or_else(|| Some(end(text, items(node).last()?)))
}
