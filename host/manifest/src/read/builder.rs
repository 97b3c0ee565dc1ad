//! Builds values and their source maps from a parser's events, within the limits.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value};

use super::{Document, DuplicateKey};
use crate::limits::{self, MAX_DEPTH, NODE_BYTES};
use crate::source_map::{Children, Member};
use crate::{Error, Problem, SourceMap, Span};

/// The parser's number for an anchor.
pub(super) type Anchor = Option<usize>;

pub(super) struct Builder<'a> {
    /// Takes each document as it is finished.
    sink: &'a mut dyn FnMut(Document),
    copy_budget: usize,
    item_budget: usize,
    current: Progress,
}

/// The document being built.
#[derive(Default)]
struct Progress {
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    duplicates: Vec<DuplicateKey>,
    written: usize,
    aliased: usize,
    items: usize,
}

#[derive(Clone)]
struct Node {
    value: Value,
    source: SourceMap,
    size: Size,
}

#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

struct Collection {
    span: Span,
    anchor: Anchor,
    size: Size,
    content: Content,
}

enum Content {
    List(Vec<Value>, Vec<SourceMap>),
    Map(Members),
}

#[derive(Default)]
struct Members {
    values: Map<String, Value>,
    places: BTreeMap<Box<str>, Place>,
    key: Option<Key>,
}

struct Place {
    key: Span,
    value: SourceMap,
    merged: bool,
}

enum Key {
    Name(String, Span),
    Merge,
}

impl<'a> Builder<'a> {
    pub fn new(text_bytes: usize, sink: &'a mut dyn FnMut(Document)) -> Self {
        Self {
            sink,
            copy_budget: limits::copy_budget(text_bytes),
            item_budget: limits::item_budget(text_bytes),
            current: Progress::default(),
        }
    }

    pub fn scalar(&mut self, value: Value, span: Span, anchor: Anchor) -> Result<(), Error> {
        self.current.written += 1;
        let size = Size {
            nodes: 1,
            bytes: NODE_BYTES + value.as_str().map_or(0, str::len),
            depth: 0,
        };
        self.add(
            Node {
                value,
                source: SourceMap::leaf(span),
                size,
            },
            anchor,
        )
    }

    /// An unquoted `<<`, which is special only as a key.
    pub fn merge_key(&mut self, span: Span, anchor: Anchor) -> Result<(), Error> {
        match self.current.open.last_mut().map(|open| &mut open.content) {
            Some(Content::Map(Members {
                key: key @ None, ..
            })) => {
                *key = Some(Key::Merge);
                Ok(())
            }
            _ => self.scalar("<<".into(), span, anchor),
        }
    }

    pub fn open_list(&mut self, span: Span, anchor: Anchor) -> Result<(), Error> {
        self.open(Content::List(Vec::new(), Vec::new()), span, anchor)
    }

    pub fn open_map(&mut self, span: Span, anchor: Anchor) -> Result<(), Error> {
        self.open(Content::Map(Members::default()), span, anchor)
    }

    fn open(&mut self, content: Content, span: Span, anchor: Anchor) -> Result<(), Error> {
        if self.current.open.len() >= MAX_DEPTH {
            return Err(Problem::TooDeep.at(span));
        }
        self.current.written += 1;
        let size = Size {
            nodes: 1,
            bytes: NODE_BYTES,
            depth: 1,
        };
        self.current.open.push(Collection {
            span,
            anchor,
            size,
            content,
        });
        Ok(())
    }

    /// Ends a collection. Without a closing bracket it ends with its last value.
    pub fn close(&mut self, bracket: Span) -> Result<(), Error> {
        let Some(Collection {
            mut span,
            anchor,
            size,
            content,
        }) = self.current.open.pop()
        else {
            return Ok(());
        };
        if bracket.end > bracket.start {
            span.end = bracket.end;
        }
        let (value, children) = match content {
            Content::List(mut values, sources) => {
                values.shrink_to_fit();
                (values.into(), Children::Items(sources.into()))
            }
            Content::Map(members) => members.finish(),
        };
        self.add(
            Node {
                value,
                source: SourceMap { span, children },
                size,
            },
            anchor,
        )
    }

    pub fn alias(&mut self, anchor: usize, span: Span) -> Result<(), Error> {
        let current = &mut self.current;
        let original = current
            .anchors
            .get(&anchor)
            .ok_or(Problem::RecursiveAlias.at(span))?;
        current.written += 1;
        current.aliased += original.size.nodes;
        if limits::is_mostly_aliases(current.written, current.aliased) {
            return Err(Problem::TooManyAliases.at(span));
        }
        if current.open.len() + original.size.depth > MAX_DEPTH {
            return Err(Problem::TooDeep.at(span));
        }
        let node = original.copy(&mut self.copy_budget, span)?;
        self.add(node, None)
    }

    fn add(&mut self, node: Node, anchor: Anchor) -> Result<(), Error> {
        if let Some(anchor) = anchor {
            let copy = node.copy(&mut self.copy_budget, node.source.span)?;
            self.current.anchors.insert(anchor, copy);
        }
        if let Some(parent) = self.current.open.last_mut() {
            self.current.items += usize::from(matches!(parent.content, Content::List(..)));
            if self.current.items > self.item_budget {
                return Err(Problem::TooManyItems(self.item_budget).at(node.source.span));
            }
            return parent.add(node, &mut self.current.duplicates);
        }
        let duplicates = std::mem::take(&mut self.current).duplicates;
        (self.sink)(Document {
            value: node.value,
            source: node.source,
            duplicates,
        });
        Ok(())
    }
}

impl Node {
    fn copy(&self, budget: &mut usize, span: Span) -> Result<Self, Error> {
        *budget = budget
            .checked_sub(self.size.bytes)
            .ok_or(Problem::TooManyAliases.at(span))?;
        let mut copy = self.clone();
        copy.source.span = span;
        Ok(copy)
    }
}

impl Collection {
    fn add(&mut self, node: Node, duplicates: &mut Vec<DuplicateKey>) -> Result<(), Error> {
        let span = node.source.span;
        self.size.nodes += node.size.nodes;
        self.size.bytes += node.size.bytes;
        self.size.depth = self.size.depth.max(node.size.depth + 1);
        self.span.end = self.span.end.max(span.end);
        match &mut self.content {
            Content::List(values, sources) => {
                values.push(node.value);
                sources.push(node.source);
                Ok(())
            }
            Content::Map(members) => members
                .add(node, duplicates)
                .map_err(|problem| problem.at(span)),
        }
    }
}

fn names_secret(kind: &Value) -> bool {
    (kind.as_str()).is_some_and(|kind| kind.eq_ignore_ascii_case("Secret"))
}

impl Members {
    fn add(&mut self, node: Node, duplicates: &mut Vec<DuplicateKey>) -> Result<(), Problem> {
        match self.key.take() {
            None => self.key = Some(Key::Name(key_name(node.value)?, node.source.span)),
            Some(Key::Merge) => self.merge(node.value, &node.source)?,
            Some(Key::Name(name, key)) => {
                let place = Place {
                    key,
                    value: node.source,
                    merged: false,
                };
                let earlier = self.places.insert(name.as_str().into(), place);
                if let Some(earlier) = earlier.filter(|earlier| !earlier.merged) {
                    duplicates.push(DuplicateKey {
                        name: name.clone(),
                        span: key,
                        earlier_line: earlier.key.line,
                    });
                }
                let is_kind = name == "kind";
                let is_secret = names_secret(&node.value);
                let lost = self.values.insert(name, node.value);
                // Its values would pass for the other object's, and be shown as those are.
                if is_kind && lost.is_some_and(|lost| names_secret(&lost) != is_secret) {
                    return Err(Problem::MergedSecret);
                }
            }
        }
        Ok(())
    }

    /// Unlike YAML's own rule, kubectl lets a merge replace the keys before it.
    fn merge(&mut self, value: Value, source: &SourceMap) -> Result<(), Problem> {
        let Value::Array(maps) = value else {
            return self.merge_map(value, source);
        };
        for (index, map) in maps.into_iter().enumerate().rev() {
            self.merge_map(map, &source.below(&format!("/{index}")))?;
        }
        Ok(())
    }

    fn merge_map(&mut self, value: Value, source: &SourceMap) -> Result<(), Problem> {
        let Value::Object(map) = value else {
            return Err(Problem::Merge);
        };
        for (name, value) in map {
            if let Some((Some(key), source)) = source.child(&name) {
                self.places.insert(
                    name.as_str().into(),
                    Place {
                        key,
                        value: source.clone(),
                        merged: true,
                    },
                );
            }
            self.values.insert(name, value);
        }
        Ok(())
    }

    fn finish(self) -> (Value, Children) {
        let members = self
            .places
            .into_iter()
            .map(|(name, Place { key, value, .. })| Member { name, key, value });
        (self.values.into(), Children::Members(members.collect()))
    }
}

fn key_name(key: Value) -> Result<String, Problem> {
    match key {
        Value::String(name) => Ok(name),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string()),
        _ => Err(Problem::Key),
    }
}
