//! Renders a kustomization, and traces each object to its base and patches.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_dry_run::{Input, Level, Note, Origin, Rendering, Source};
use usher_manifest::SourceMap;
use usher_pipeline::GroupVersionKind;

use super::kustomization::Kustomization;
use super::kustomize::{self, from_root};
use super::plan::Names;
use super::text_of;
use super::tool::{Output, RenderError};
use crate::scratch;

/// A kustomization that no other includes.
pub struct Overlay {
    pub name: Arc<str>,
    below: Vec<Arc<Kustomization>>,
    root: Arc<Kustomization>,
}

impl Overlay {
    pub(super) fn new(
        name: &Path,
        below: Vec<Arc<Kustomization>>,
        root: Arc<Kustomization>,
    ) -> Self {
        Self {
            name: name.to_string_lossy().into(),
            below,
            root,
        }
    }

    pub(super) fn file(&self) -> &Path {
        &self.root.file
    }

    fn layers(&self) -> impl DoubleEndedIterator<Item = &Arc<Kustomization>> {
        self.below.iter().chain([&self.root])
    }

    pub(super) fn render(&self) -> Result<Output, RenderError> {
        self.build(&self.root.folder)
    }

    fn build(&self, folder: &Path) -> Result<Output, RenderError> {
        kustomize::build(folder, self.layers().any(|it| it.shows_tracing))
    }

    /// What it would render to if these files, by canonical path, had these texts.
    pub fn render_edited(&self, edits: &HashMap<&Path, &str>) -> Result<Vec<Value>, RenderError> {
        let copy = scratch::Folder::new()?;
        for file in self.layers().flat_map(|it| &it.files) {
            match edits.get(&**file) {
                Some(text) => copy.write(&from_root(file), text.as_bytes())?,
                None => copy.write(&from_root(file), &std::fs::read(file)?)?,
            }
        }
        let mut objects = Vec::new();
        let output = self.build(&copy.path().join(from_root(&self.root.folder)))?;
        output.each_object(|object, _| {
            objects.extend(usher_dry_run::obstacle(&object).is_none().then_some(object));
        })?;
        Ok(objects)
    }

    fn without_affixes<'a>(&self, name: &'a str) -> &'a str {
        self.layers().rev().fold(name, |name, layer| {
            let [prefix, suffix] = &layer.affixes;
            name.strip_prefix(prefix)
                .and_then(|it| it.strip_suffix(suffix))
                .unwrap_or(name)
        })
    }

    pub fn uses(&self, file: &Path) -> bool {
        self.layers().any(|it| it.files.contains(file))
    }

    pub(super) fn objects(
        &self,
        output: &Output,
        names: &Names,
        documents: &mut Documents,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<Input>, RenderError> {
        // By kind, and by name unless a target has none or a pattern. Each has its place in the order.
        let mut patches = HashMap::<[String; 2], Vec<(usize, Arc<Input>)>>::new();
        let mut order = 0..;
        for layer in self.layers() {
            let mut add = |patch: Arc<Input>, name: &str, target: &Value| {
                let key = match target {
                    Value::Null => [patch.kind.kind.as_str(), name],
                    _ => ["kind", "name"].map(|key| {
                        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
                        target[key]
                            .as_str()
                            .filter(|it| it.chars().all(is_plain))
                            .unwrap_or_default()
                    }),
                };
                patches
                    .entry(key.map(str::to_owned))
                    .or_default()
                    .extend(order.next().map(|at| (at, patch.clone())));
            };
            for (file, target) in &layer.patches {
                for ([_, name], found) in &documents.of(file, names).by_name {
                    found.iter().for_each(|it| add(it.clone(), name, target));
                }
            }
            for (pointer, text, target) in &layer.inline_patches {
                let own = documents
                    .of(&layer.file, names)
                    .by_name
                    .values()
                    .flatten()
                    .next();
                let Some((own, Ok(value))) =
                    own.map(|it| (&it.origin, usher_manifest::read_value(text)))
                else {
                    continue;
                };
                let origin = Origin {
                    map: SourceMap::leaf(own.map.locate(pointer).head()),
                    ..own.clone()
                };
                let name = value["metadata"]["name"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                add(
                    Arc::new(Input {
                        kind: GroupVersionKind::of(&value),
                        value: value.into(),
                        origin,
                    }),
                    &name,
                    target,
                );
            }
        }
        let mut inputs = Vec::new();
        output.each_object(|object, file| {
            let file = file
                .and_then(|it| {
                    Path::new("/")
                        .join(from_root(it.as_ref()))
                        .canonicalize()
                        .ok()
                })
                .filter(|it| self.uses(it));
            let file = documents.of(file.as_deref().unwrap_or(self.file()), names);
            let kind = GroupVersionKind::of(&object);
            let name = object["metadata"]["name"].as_str().unwrap_or_default();
            let (base_name, base) = file
                .base_of(&kind.kind, self.without_affixes(name), &object)
                .or_else(|| file.base_of(&kind.kind, name, &object))
                .unzip();
            let keys = [
                [&*kind.kind, name],
                [&kind.kind, base_name.unwrap_or(name)],
                [&kind.kind, self.without_affixes(name)],
                [&kind.kind, ""],
                ["", base_name.unwrap_or(name)],
                ["", ""],
            ];
            let mut own = Vec::from_iter(
                keys.iter()
                    .filter_map(|key| patches.get(&key.map(str::to_owned)))
                    .flatten(),
            );
            own.sort_by_key(|it| std::cmp::Reverse(it.0));
            let origin = base.as_ref().map_or(&file.whole, |it| &it.origin).clone();
            if let Some((Level::Error, why)) = usher_dry_run::obstacle(&object) {
                return notes.push(Note::new(Level::Error, origin.start(), why));
            }
            let source = Source::Kustomize {
                base,
                patches: own.into_iter().map(|it| it.1.clone()).collect(),
            };
            let rendering = Some(Arc::new(Rendering {
                by: self.name.clone(),
                source,
            }));
            inputs.push(Input {
                kind,
                value: object.into(),
                origin: Origin {
                    rendering,
                    ..origin
                },
            });
        })?;
        Ok(inputs)
    }
}

/// The bases and patches, each read once however many overlays use it.
#[derive(Default)]
pub(super) struct Documents(HashMap<PathBuf, File>);

struct File {
    whole: Origin,
    by_name: HashMap<[String; 2], Vec<Arc<Input>>>,
}

impl Documents {
    fn of(&mut self, path: &Path, names: &Names) -> &File {
        self.0.entry(path.to_owned()).or_insert_with(|| {
            let whole = Origin::somewhere_in(names.of(path), text_of(path).into());
            let mut by_name = HashMap::<_, Vec<_>>::new();
            // Kustomize has accepted the file, so a part that is not read here costs only a line number.
            let _ = usher_manifest::read_each(&whole.text, |document| {
                let kind = GroupVersionKind::of(&document.value);
                let key = [
                    &kind.kind,
                    document.value["metadata"]["name"]
                        .as_str()
                        .unwrap_or_default(),
                ]
                .map(str::to_owned);
                let origin = Origin {
                    map: document.source,
                    ..whole.clone()
                };
                by_name.entry(key).or_default().push(Arc::new(Input {
                    kind,
                    value: document.value.into(),
                    origin,
                }));
            });
            File { whole, by_name }
        })
    }
}

impl File {
    /// A transformer may have added to the name, so the longest part that is here counts.
    fn base_of<'a>(
        &self,
        kind: &str,
        name: &'a str,
        object: &Value,
    ) -> Option<(&'a str, Arc<Input>)> {
        let lengths = (1..=name.len().min(253)).rev();
        let mut parts = lengths.flat_map(|length| {
            (0..=(name.len() - length).min(253)).filter_map(move |at| name.get(at..at + length))
        });
        let (name, found) = parts
            .find_map(|part| Some((part, self.by_name.get(&[kind, part].map(str::to_owned))?)))?;
        let is_in_namespace = |it: &&Arc<Input>| {
            it.value.unpack()["metadata"]["namespace"] == object["metadata"]["namespace"]
        };
        let chosen = found
            .iter()
            .filter(|_| found.len() > 1)
            .take(64)
            .find(is_in_namespace)
            .or(found.first())?;
        Some((name, chosen.clone()))
    }
}
