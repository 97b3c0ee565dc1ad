//! Works out the least changes to a text that turn one value into another.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::{EditError, flow, text};
use crate::{SourceMap, Span, to_yaml};

pub(super) struct Splicer<'a> {
    text: &'a str,
    /// New text keeps to JSON where the document is JSON.
    json: bool,
    /// Inner values come first, which is their order where several end together.
    splices: Vec<(Range<usize>, String)>,
}

/// A value in the text.
#[derive(Clone, Copy)]
struct Site<'a> {
    node: &'a SourceMap,
    key: Option<Span>,
    /// It is between braces or brackets.
    in_flow: bool,
}

impl Site<'_> {
    fn refuse<T>(self, cause: &'static str) -> Result<T, EditError> {
        let line = self.key.unwrap_or(self.node.span).line;
        Err(EditError::Unsupported { line, cause })
    }
}

fn has_content(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty())
        || value.as_array().is_some_and(|list| !list.is_empty())
}

/// Each line on a new one, at this indentation.
fn on_new_lines(lines: &str, indent: &str) -> String {
    let line = |line: &str| {
        if line.is_empty() {
            "\n".to_owned()
        } else {
            format!("\n{indent}{line}")
        }
    };
    lines.lines().map(line).collect()
}

impl<'a> Splicer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            json: false,
            splices: Vec::new(),
        }
    }

    pub fn document(
        &mut self,
        old: &Value,
        new: &Value,
        node: &SourceMap,
    ) -> Result<(), EditError> {
        let inside = self.text[node.span.range()].strip_prefix('{');
        self.json = inside.is_some_and(|inside| inside.trim_start().starts_with('"'));
        self.value(
            old,
            new,
            Site {
                node,
                key: None,
                in_flow: false,
            },
        )
    }

    pub fn finish(mut self) -> String {
        // An anchor and its aliases ask for the same splice.
        let mut seen = HashSet::new();
        self.splices.retain(|splice| seen.insert(splice.clone()));
        self.splices.sort_by_key(|(range, _)| range.start);
        let is_crlf = self.text[text::line_end(self.text, 0)..].starts_with("\r\n");
        let (mut edited, mut done) = (String::new(), 0);
        for (range, insertion) in self.splices {
            // Splices overlap only through aliases, and reading back then refuses the result.
            edited.push_str(self.text.get(done..range.start).unwrap_or_default());
            edited.push_str(&if is_crlf {
                insertion.replace('\n', "\r\n")
            } else {
                insertion
            });
            done = done.max(range.end);
        }
        edited + &self.text[done..]
    }

    fn written(&self, site: Site<'_>) -> &'a str {
        &self.text[site.node.span.range()]
    }

    fn is_flow(&self, site: Site<'_>) -> bool {
        site.in_flow || self.written(site).starts_with(['{', '['])
    }

    fn insert(&mut self, at: usize, insertion: String) {
        self.splices.push((at..at, insertion));
    }

    fn value(&mut self, old: &Value, new: &Value, site: Site<'_>) -> Result<(), EditError> {
        let in_place = has_content(old) && has_content(new);
        match (old, new) {
            _ if old == new => Ok(()),
            (Value::Object(old_map), Value::Object(new_map))
                if in_place
                    && (!self.is_flow(site)
                        || old_map.keys().all(|key| new_map.contains_key(key))) =>
            {
                self.map(old_map, new_map, site)
            }
            (Value::Array(old), Value::Array(new)) if in_place && old.len() <= new.len() => {
                self.list(old, new, site)
            }
            _ => self.replace(new, site),
        }
    }

    fn map(
        &mut self,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
        site: Site<'_>,
    ) -> Result<(), EditError> {
        let in_flow = self.is_flow(site);
        for (name, value) in old {
            // An item of a typed List has a `kind` that is written nowhere.
            let Some((key, node)) = site.node.child(name) else {
                continue;
            };
            let member = Site { node, key, in_flow };
            match new.get(name) {
                Some(wanted) => self.value(value, wanted, member)?,
                None => self.remove(member)?,
            }
        }
        let added = new.iter().filter(|(name, _)| !old.contains_key(*name));
        let added: Map<_, _> = added
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let last = text::own_members(site.node)
            .map(|member| member.key.start as usize)
            .max();
        self.extend(&added.into(), last, site)
    }

    fn list(&mut self, old: &[Value], new: &[Value], site: Site<'_>) -> Result<(), EditError> {
        let (in_flow, items) = (self.is_flow(site), text::items(site.node));
        for ((value, wanted), node) in old.iter().zip(new).zip(items) {
            self.value(
                value,
                wanted,
                Site {
                    node,
                    key: None,
                    in_flow,
                },
            )?;
        }
        let last = items.last().and_then(|item| match in_flow {
            true => Some(item.span.start as usize),
            false => text::dash_before(self.text, item),
        });
        self.extend(&new[old.len()..].into(), last, site)
    }

    /// Writes members or items after the last one, which starts at `last`.
    fn extend(
        &mut self,
        added: &Value,
        last: Option<usize>,
        site: Site<'_>,
    ) -> Result<(), EditError> {
        // An alias changes with its anchor, or reading back refuses the result.
        if !has_content(added) || self.written(site).starts_with('*') {
            return Ok(());
        }
        let (Some(last), Some(end)) = (last, text::last_child_end(self.text, site.node)) else {
            return site
                .refuse("every key here comes from a merge, so there is no place for another");
        };
        if !self.is_flow(site) {
            let indent = " ".repeat(last - text::line_start(self.text, last));
            self.insert(
                text::line_end(self.text, end),
                on_new_lines(&to_yaml(added), &indent),
            );
            return Ok(());
        }
        let insertion = match text::leading_space(self.text, last).filter(|_| self.json) {
            Some(indent) => {
                let pretty = format!("{added:#}").replace("\n  ", "\n");
                format!(
                    ",{}",
                    on_new_lines(pretty[1..pretty.len() - 1].trim(), indent)
                )
            }
            None => {
                let written = flow::value(added, self.json);
                format!(", {}", &written[1..written.len() - 1])
            }
        };
        self.insert(end, insertion);
        Ok(())
    }

    /// From after the colon, or from the start of an item, to the value's end.
    fn extent(&self, site: Site<'_>) -> Range<usize> {
        let colon = site
            .key
            .map(|key| text::after_colon(self.text, key.end as usize));
        let start = colon.unwrap_or(site.node.span.start as usize);
        match text::is_unwritten(self.text, site.node) {
            true => start..start,
            false => start..text::end(self.text, site.node).max(start),
        }
    }

    fn cut(
        &mut self,
        range: Range<usize>,
        insertion: String,
        site: Site<'_>,
    ) -> Result<(), EditError> {
        if !self.json && text::has_comment(&self.text[range.clone()]) {
            return site.refuse("the change would remove a comment");
        }
        self.splices.push((range, insertion));
        Ok(())
    }

    fn replace(&mut self, new: &Value, site: Site<'_>) -> Result<(), EditError> {
        let (written, extent) = (self.written(site), self.extent(site));
        if written.starts_with('*') {
            return Ok(());
        }
        let keeps_flow = site.in_flow || (self.is_flow(site) && !matches!(written, "{}" | "[]"));
        if let Some(key) = site.key.filter(|_| has_content(new) && !keeps_flow) {
            let indent = " ".repeat(key.column as usize - 1 + if new.is_array() { 0 } else { 2 });
            let line_end = text::line_end(self.text, extent.end);
            self.cut(extent, String::new(), site)?;
            self.insert(line_end, on_new_lines(&to_yaml(new), &indent));
            return Ok(());
        }
        let value = match new.as_str() {
            Some(text) if written.starts_with('\'') && !text.contains(char::is_control) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            Some(text) => flow::string(text, self.json || written.starts_with('"')),
            None => flow::value(new, self.json),
        };
        let start = site.node.span.start as usize;
        match extent.contains(&start) && !self.text[extent.start..start].contains('\n') {
            true => self.cut(start..extent.end, value, site),
            false => self.cut(extent, format!(" {value}"), site),
        }
    }

    /// Removes a member of a block map, with its lines.
    fn remove(&mut self, site: Site<'_>) -> Result<(), EditError> {
        let key = site.key.unwrap_or(site.node.span).start as usize;
        if text::leading_space(self.text, key).is_none() {
            return site.refuse("the key to remove shares its line with a list's dash");
        }
        let end = text::line_end(self.text, self.extent(site).end);
        // Taking the line break before it leaves the end of the line free for additions.
        let before = &self.text[..text::line_start(self.text, key)];
        let before = before
            .strip_suffix('\n')
            .map_or(before, |rest| rest.trim_end_matches('\r'));
        self.cut(before.len()..end, String::new(), site)
    }
}
