//! Decides what to do with each file of a tree.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use usher_dry_run::{Level, Note};
use usher_manifest::files::{self, Entry};

use super::kustomization::{self, Kustomization, Kustomizations};
use super::walk::{self, Excluded};
use super::{Overlay, chart, note};

pub enum Job {
    File(Entry),
    Overlay(Overlay),
    Chart(PathBuf),
}

pub struct Plan {
    pub jobs: Vec<Job>,
    pub names: Names,
}

/// What the user calls each file that was given or found, by its canonical path.
#[derive(Default)]
pub struct Names {
    given: HashMap<PathBuf, Arc<str>>,
    /// What the kustomizations that `--exclude` leaves out use.
    used_elsewhere: HashSet<PathBuf>,
}

impl Names {
    pub fn of(&self, path: &Path) -> Arc<str> {
        self.given.get(path).cloned().unwrap_or_else(|| {
            let here = Path::new(".").canonicalize().unwrap_or_default();
            path.strip_prefix(here)
                .unwrap_or(path)
                .to_string_lossy()
                .into()
        })
    }

    /// Whether every overlay that is known to use a file is being checked.
    pub fn is_seen_whole(&self, path: &Path) -> bool {
        self.given.contains_key(path) && !self.used_elsewhere.contains(path)
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent()
        .filter(|it| !it.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// With its folder's links resolved, but not its own.
fn absolute(file: &Path) -> PathBuf {
    folder_of(file)
        .canonicalize()
        .unwrap_or_default()
        .join(file.file_name().unwrap_or_default())
}

fn is_manifest(file: &Path) -> bool {
    let documents = usher_manifest::parse(&super::text_of(file)).unwrap_or_default();
    documents
        .iter()
        .any(|it| it["apiVersion"].is_string() && it["kind"].is_string())
}

fn entries(paths: &[PathBuf], excluded: &Excluded, notes: &mut Vec<Note>) -> Vec<Entry> {
    let mut all = Vec::new();
    for path in paths.iter().filter(|it| !excluded.has(it, it, it.is_dir())) {
        let found = match path.is_dir() {
            true => walk::folder(path, excluded),
            false => files::expand(path),
        };
        if found.is_empty() {
            notes.push(match files::expand(path).is_empty() {
                true => note(Level::Note, path, "holds no .yaml, .yml or .json files"),
                false => note(
                    Level::Warning,
                    path,
                    "nothing in it was checked: .gitignore or --exclude leaves out every file",
                ),
            });
        }
        all.extend(found);
    }
    all
}

/// The kustomizations and charts among the entries, and what they use.
#[derive(Default)]
struct Tree {
    known: Kustomizations,
    /// By file.
    kustomizations: HashMap<PathBuf, Arc<Kustomization>>,
    /// The folders of those that another includes.
    included: HashSet<PathBuf>,
    used_files: HashSet<PathBuf>,
    /// The same for Components, which may never be rendered.
    component_files: HashSet<PathBuf>,
    excluded_patches: HashSet<PathBuf>,
    charts: HashSet<PathBuf>,
    /// The folders that were named.
    named: HashSet<PathBuf>,
    /// The files that have been given a job, since two paths may lead to one.
    rendered: HashSet<PathBuf>,
    /// The same for plain manifests, with their links resolved.
    checked: HashSet<PathBuf>,
}

impl Plan {
    pub fn new(paths: &[PathBuf], excluded: &Excluded, notes: &mut Vec<Note>) -> Self {
        let entries = entries(paths, excluded, notes);
        let (mut tree, mut names) = (Tree::default(), Names::default());
        tree.named.extend(
            paths
                .iter()
                .filter(|it| it.is_dir())
                .flat_map(|it| it.canonicalize()),
        );
        let mut placed = Vec::new();
        for entry in entries {
            let file = match &entry {
                Entry::Named(path) | Entry::Found(path) if path.is_file() => Some(absolute(path)),
                _ => None,
            };
            if let Some(file) = &file {
                names
                    .given
                    .entry(file.canonicalize().unwrap_or(file.clone()))
                    .or_insert_with(|| entry.name().into());
                tree.learn(file);
            }
            placed.push((entry, file));
        }
        for path in paths
            .iter()
            .filter(|it| !excluded.is_empty() && it.is_dir())
        {
            for entry in walk::folder(path, &Excluded::default()) {
                tree.learn_excluded(&absolute(entry.name().as_ref()), &mut names);
            }
        }
        let jobs = placed.into_iter().filter_map(|(entry, file)| match file {
            Some(file) => tree.job(entry, &file, &names, notes),
            None => Some(Job::File(entry)),
        });
        Self {
            jobs: jobs.collect(),
            names,
        }
    }
}

impl Tree {
    fn learn(&mut self, file: &Path) {
        if file.ends_with(chart::FILE) && chart::is_one(file) {
            self.charts.insert(folder_of(file).to_owned());
        } else if kustomization::has_its_name(file)
            && let Some(own) = self.known.get(folder_of(file))
        {
            let below = self.known.below(&own);
            let used = if own.is_component {
                &mut self.component_files
            } else {
                &mut self.used_files
            };
            used.extend(
                below
                    .iter()
                    .chain([&own])
                    .flat_map(|it| it.files.iter().cloned()),
            );
            let is_in_a_cycle = below.iter().any(|it| it.folder == own.folder);
            if !own.is_component && !is_in_a_cycle {
                self.included
                    .extend(below.iter().map(|it| it.folder.clone()));
            }
            self.kustomizations.insert(file.to_owned(), own);
        }
    }

    fn learn_excluded(&mut self, file: &Path, names: &mut Names) {
        if kustomization::has_its_name(file)
            && !self.kustomizations.contains_key(file)
            && let Some(own) = self
                .known
                .get(folder_of(file))
                .filter(|it| !self.included.contains(&it.folder))
        {
            for layer in self.known.below(&own).iter().chain([&own]) {
                names.used_elsewhere.extend(layer.files.iter().cloned());
                self.excluded_patches
                    .extend(layer.patches.iter().map(|it| it.0.clone()));
            }
        }
    }

    /// The nearest chart that a file is in, and that is no other's dependency.
    fn chart_of<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let is_dependency = |folder: &Path| {
            folder
                .ancestors()
                .skip(1)
                .any(|it| self.charts.contains(it) && folder.starts_with(it.join("charts")))
        };
        file.ancestors()
            .skip(1)
            .find(|it| self.charts.contains(*it) && !is_dependency(it))
    }

    fn job(
        &mut self,
        entry: Entry,
        file: &Path,
        names: &Names,
        notes: &mut Vec<Note>,
    ) -> Option<Job> {
        let name = PathBuf::from(entry.name());
        let mut skip = |level, why: String| {
            notes.push(note(level, &name, why));
            None
        };
        if let Some(own) = self.kustomizations.get(file).cloned() {
            return match (
                self.included.contains(&own.folder) || !self.rendered.insert(own.file.clone()),
                own.is_component,
            ) {
                (true, _) => None,
                (_, true) => skip(
                    Level::Note,
                    "skipped: no kustomization here includes this Component".into(),
                ),
                _ => Some(Job::Overlay(Overlay::new(
                    folder_of(&name),
                    self.known.below(&own),
                    own,
                ))),
            };
        }
        let is_found = matches!(entry, Entry::Found(_));
        if let Some(chart) = self.chart_of(file) {
            if file == chart.join(chart::FILE) && self.rendered.insert(file.to_owned()) {
                return match chart::is_library(file) {
                    true => skip(Level::Note, "skipped: it is a library chart".into()),
                    false => Some(Job::Chart(folder_of(&name).to_owned())),
                };
            }
            let is_beside = folder_of(file) == chart || file.starts_with(chart.join("ci"));
            if chart::reads(chart, file) || is_beside && !is_manifest(file) {
                return None;
            }
            if is_found {
                return skip(
                    Level::Note,
                    "skipped: it is in a chart's folder; name the file to check it alone".into(),
                );
            }
        }
        let real = file.canonicalize().unwrap_or_default();
        if self.used_files.contains(&real)
            || self
                .chart_of(&real)
                .is_some_and(|it| chart::reads(it, &real))
            || is_found
                && (self.component_files.contains(&real) || self.excluded_patches.contains(&real))
        {
            return None;
        }
        // Naming a folder says that its files are not for a kustomization further up.
        let mut is_named = !is_found;
        for folder in file.ancestors().skip(1) {
            let is_named_below = is_named;
            is_named |= self.named.contains(folder);
            let whole = |what| {
                format!(
                    "it is {what}, not an object; check the folder {} instead",
                    names.of(folder)
                )
            };
            if file.starts_with(folder.join("templates"))
                && chart::is_one(&folder.join(chart::FILE))
            {
                return skip(Level::Error, whole("a Helm template"));
            }
            let Some(own) = self.known.get(folder) else {
                continue;
            };
            if own.patches.iter().any(|it| it.0 == real) {
                return skip(Level::Error, whole("a Kustomize patch"));
            }
            if !is_named_below && self.kustomizations.contains_key(&own.file) {
                return skip(
                    Level::Note,
                    format!(
                        "skipped: {} does not use it; name it, or its own folder, to check it",
                        names.of(&own.file)
                    ),
                );
            }
        }
        (self.checked.insert(real) || !is_found).then_some(Job::File(entry))
    }
}
