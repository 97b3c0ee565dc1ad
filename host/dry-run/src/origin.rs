//! Where an object was written, also when a tool has rendered it from several files.

use std::sync::Arc;

use serde_json::Value;
use usher_contract::pointer;
use usher_kubernetes::lists::merge_keys;
use usher_manifest::{Location, SourceMap, Span};

use crate::{Input, Place};

/// Where a value came from.
#[derive(Clone)]
pub struct Origin {
    pub file: Arc<str>,
    /// The whole file, decoded. The map's spans point into it.
    pub text: Arc<str>,
    pub map: SourceMap,
    pub rendering: Option<Arc<Rendering>>,
}

/// How a tool made an object of its file.
pub struct Rendering {
    /// The folder of the kustomization or chart.
    pub by: Arc<str>,
    pub source: Source,
}

pub enum Source {
    Kustomize {
        /// The document that it started as, unless it was generated or is remote.
        base: Option<Arc<Input>>,
        /// The patches that may concern it, the last applied first.
        patches: Vec<Arc<Input>>,
    },
    Template,
}

/// Where one field was written.
pub struct Spot {
    pub file: Arc<str>,
    pub text: Arc<str>,
    /// The document that it is in.
    pub document: Span,
    pub location: Location,
}

impl Origin {
    /// A file in which no more is known than that the object comes from it.
    pub fn somewhere_in(file: Arc<str>, text: Arc<str>) -> Self {
        let map = SourceMap::leaf(start_of_line(1));
        Self {
            file,
            text,
            map,
            rendering: None,
        }
    }

    pub fn start(&self) -> Place {
        self.place(self.map.span())
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        Place::at(&self.file, span.line, span.column)
    }

    pub fn rendered_by(&self) -> Option<&Arc<str>> {
        self.rendering.as_ref().map(|it| &it.by)
    }

    /// Finds a field of the `object` that came from here.
    pub(crate) fn locate(&self, path: &str, object: &Value) -> Spot {
        match self.rendering.as_ref().map(|it| &it.source) {
            None => self.spot(path),
            Some(Source::Kustomize { base, patches }) => {
                let patched = patches.iter().find_map(|it| {
                    Some(it.origin.spot(&in_patch(path, object, &it.value.unpack())?))
                });
                let in_base = || {
                    base.as_ref()
                        .map(|it| counterpart(path, object, &it.value.unpack()))
                };
                patched.unwrap_or_else(|| self.spot(&in_base().unwrap_or_default()))
            }
            Some(Source::Template) => {
                let map =
                    SourceMap::leaf(start_of_line(line_in_template(&self.text, path, object)));
                Self {
                    map,
                    ..self.clone()
                }
                .spot("")
            }
        }
    }

    fn spot(&self, path: &str) -> Spot {
        Spot {
            file: Arc::clone(&self.file),
            text: Arc::clone(&self.text),
            document: self.map.span(),
            location: self.map.locate(path),
        }
    }
}

fn start_of_line(line: u32) -> Span {
    Span {
        line,
        column: 1,
        ..Span::default()
    }
}

/// The path in a patch that gives the field its value, or that gives all of the map that lacks it.
fn in_patch(path: &str, object: &Value, patch: &Value) -> Option<String> {
    let Some(value) = object.pointer(path) else {
        let (parent, key) = path.rsplit_once('/')?;
        return Some(format!("{}/{key}", in_patch(parent, object, patch)?));
    };
    let in_operation = |(at, operation): (usize, &Value)| {
        let target = operation["path"].as_str()?;
        let rest = match target.strip_suffix("/-") {
            Some(list) => {
                let rest = path.strip_prefix(list)?.strip_prefix('/')?;
                let rest = &rest[rest.find('/').unwrap_or(rest.len())..];
                (object.pointer(path.strip_suffix(rest)?) == operation.get("value"))
                    .then_some(rest)?
            }
            None => path.strip_prefix(target)?,
        };
        Some(format!("/{at}/value{rest}"))
    };
    let candidates = match patch.as_array() {
        Some(operations) => {
            Vec::from_iter(operations.iter().enumerate().rev().filter_map(in_operation))
        }
        // A patch has these only to say what it is for.
        None if matches!(path, "/metadata" | "/metadata/name") => return None,
        None => vec![counterpart(path, object, patch)],
    };
    candidates
        .into_iter()
        .find(|it| patch.pointer(it) == Some(value))
}

/// Where an item of one list is in another, by merge key if they have one.
fn position_in(name: &str, items: &[Value], at: usize, others: &[Value]) -> Option<usize> {
    match merge_keys(name, items).zip(merge_keys(name, others)) {
        Some((keys, other_keys)) => other_keys.iter().position(|it| Some(it) == keys.get(at)),
        None if items.len() == others.len() => Some(at),
        None => others.iter().position(|it| Some(it) == items.get(at)),
    }
}

/// The same field's path in a document whose lists may be in another order.
fn counterpart(path: &str, mut object: &Value, mut source: &Value) -> String {
    let (mut found, mut name) = (String::new(), String::new());
    for key in pointer::segments(path) {
        match (object, source, pointer::index(&key)) {
            (Value::Array(items), Value::Array(others), Some(at)) => {
                let other = position_in(&name, items, at, others).unwrap_or(others.len());
                (object, source) = (&object[at], &source[other]);
                pointer::push(&mut found, &other.to_string());
            }
            _ => {
                (object, source) = (&object[&*key], &source[&*key]);
                pointer::push(&mut found, &key);
            }
        }
        name = key.into_owned();
    }
    found
}

/// A template is not YAML, so a field is found only if one line alone has its key.
fn line_in_template(text: &str, path: &str, object: &Value) -> u32 {
    let ends = path
        .match_indices('/')
        .map(|(at, _)| at)
        .chain([path.len()]);
    let written = ends
        .rev()
        .map(|end| &path[..end])
        .filter(|it| object.pointer(it).is_some());
    let key = written
        .filter_map(|it| pointer::segments(it).last())
        .find(|it| pointer::index(it).is_none());
    let start = format!("{}:", key.unwrap_or_default());
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.trim_start_matches([' ', '-']).starts_with(&start));
    match (lines.next(), lines.next()) {
        (Some((line, _)), None) => line,
        _ => 1,
    }
}

/// Makes in a `base` document the changes that lead from one rendered object to another.
/// Only rendering it again can tell whether that has the same effect.
pub fn carry_back(name: &str, before: &Value, after: &Value, base: &mut Value) {
    match (before, after, base) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new), base @ (Value::Object(_) | Value::Null)) => {
            for (key, value) in new
                .iter()
                .filter(|(key, value)| old.get(*key) != Some(value))
            {
                carry_back(key, &before[key], value, &mut base[key]);
            }
            if let Value::Object(members) = base {
                members.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
            }
        }
        (Value::Array(old), Value::Array(new), Value::Array(items)) if new.len() >= old.len() => {
            let places = Vec::from_iter(
                (0..old.len())
                    .map(|at| (old[at] != new[at]).then(|| position_in(name, old, at, items))),
            );
            for (at, place) in places.into_iter().enumerate() {
                if let Some(item) = place.flatten().and_then(|it| items.get_mut(it)) {
                    carry_back("", &old[at], &new[at], item);
                }
            }
            items.extend_from_slice(&new[old.len()..]);
        }
        (_, _, base) => *base = after.clone(),
    }
}
