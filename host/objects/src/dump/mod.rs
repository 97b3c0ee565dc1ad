//! Objects read from files, each kept as text: a tenth of the size of its tree.
//!
//! A dump is mostly one huge `List`, so the usual shapes are streamed an item
//! at a time. Whatever else turns up goes to the manifest reader, which holds a
//! document whole and has the last word on errors.

mod json;
mod yaml;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use serde_json::Value;
use usher_contract::KindPattern;
use usher_kubernetes::workloads::WorkloadTypes;
use usher_manifest::Problem;
use usher_manifest::files::{self, Entry};
use usher_pipeline::GroupVersionKind;

use crate::reduce::group_and_kind;
use crate::{Packed, State};

/// Why a dump cannot be used. Part of one would make objects seem absent.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum DumpError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Unreadable(#[from] Problem),
    #[error(transparent)]
    Syntax(#[from] usher_manifest::Error),
    #[error("line {0}: not a Kubernetes object: `apiVersion` and `kind` must be set")]
    NotAnObject(u32),
}

/// A [`DumpError`], and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("cannot use --state: {}: {cause}", file.escape_debug())]
pub struct ReadDumpError {
    pub file: String,
    pub cause: DumpError,
}

/// By namespace and name.
type Objects = BTreeMap<(Box<str>, Box<str>), Packed>;

/// The objects of some files. Of two with the same name the later wins.
pub struct Dump {
    /// By group and kind.
    kinds: BTreeMap<(String, String), Objects>,
    default_namespace: String,
    workloads: WorkloadTypes,
}

impl Dump {
    /// Reads files and folders, or standard input for `-`. A workload or Service
    /// that names no namespace goes in the default one.
    pub fn read_all(
        paths: &[PathBuf],
        default_namespace: &str,
        workloads: &WorkloadTypes,
    ) -> Result<Self, ReadDumpError> {
        let mut dump = Self::empty(default_namespace, workloads);
        for entry in paths.iter().flat_map(|path| files::expand(path)) {
            dump.add(entry)?;
        }
        Ok(dump)
    }

    pub fn empty(default_namespace: &str, workloads: &WorkloadTypes) -> Self {
        Self {
            kinds: BTreeMap::new(),
            default_namespace: default_namespace.to_owned(),
            workloads: workloads.clone(),
        }
    }

    pub fn add(&mut self, entry: Entry) -> Result<(), ReadDumpError> {
        let file = entry.name();
        let read = match entry {
            Entry::Stdin => self.read_pipe(io::stdin().lock()),
            Entry::Named(path) => self.read_file(&path, false),
            Entry::Found(path) => self.read_file(&path, true),
            Entry::Unreadable(_, error) => Err(error.into()),
        };
        read.map_err(|cause| ReadDumpError { file, cause })
    }

    /// Adds a file's objects. `lenient` skips documents that are plainly
    /// something else, as a folder may hold.
    fn read_file(&mut self, path: &Path, lenient: bool) -> Result<(), DumpError> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            self.read(BufReader::new(file), lenient)
        } else {
            self.read_pipe(file)
        }
    }

    /// Adds the objects of a stream that can be read only once.
    fn read_pipe(&mut self, mut pipe: impl Read) -> Result<(), DumpError> {
        let mut bytes = Vec::new();
        pipe.read_to_end(&mut bytes)?;
        self.read(Cursor::new(bytes), false)
    }

    fn read(&mut self, mut input: impl BufRead + Seek, lenient: bool) -> Result<(), DumpError> {
        if self.stream(&mut input).is_some() {
            return Ok(());
        }
        input.rewind()?;
        let mut stray = None;
        usher_manifest::read_each(&usher_manifest::load(input)?, |document| {
            let skip = lenient && document.value.get("metadata").is_none();
            if !has_type(&document.value) && !skip {
                stray.get_or_insert(document.source.span().line);
            }
            self.insert(document.value);
        })?;
        stray.map_or(Ok(()), |line| Err(DumpError::NotAnObject(line)))
    }

    /// None, with nothing added, if the input is not of a usual shape.
    fn stream(&mut self, input: &mut impl BufRead) -> Option<()> {
        let mut read = Self::empty(&self.default_namespace, &self.workloads);
        let mut take = |object| read.insert(object);
        if input.fill_buf().ok()?.trim_ascii_start().starts_with(b"{") {
            json::stream(input, &mut take)?;
        } else {
            yaml::stream(input, &mut take)?;
        }
        for (kind, objects) in read.kinds {
            self.kinds.entry(kind).or_default().extend(objects);
        }
        Some(())
    }

    /// None for what is not an object, or is a list of them.
    pub fn insert(&mut self, mut object: Value) -> Option<()> {
        let (group, kind) = group_and_kind(&object)?;
        if !has_type(&object) || (kind.ends_with("List") && object.get("items").is_some()) {
            return None;
        }
        let is_workload = self.workloads.find(group, kind).is_some();
        let needs_namespace = is_workload || (group.is_empty() && kind == "Service");
        let kind = (group.to_owned(), kind.to_owned());
        // Nothing that exists in a cluster is without a name.
        let Some(Value::Object(metadata)) = object.get_mut("metadata") else {
            return Some(());
        };
        // They are most of an object's size. Only `drift` reads them, for what was applied to other kinds.
        match metadata.get_mut("managedFields") {
            Some(Value::Array(entries))
                if !is_workload && entries.iter().any(|it| it["operation"] == "Apply") =>
            {
                entries.retain(|it| it["operation"] == "Apply")
            }
            _ => drop(metadata.shift_remove("managedFields")),
        }
        let text = |value: Option<&Value>| {
            Box::<str>::from(value.and_then(Value::as_str).unwrap_or_default())
        };
        let (mut namespace, name) = (text(metadata.get("namespace")), text(metadata.get("name")));
        if namespace.is_empty() && needs_namespace {
            namespace = self.default_namespace.as_str().into();
            metadata.insert("namespace".into(), (*namespace).into());
        }
        if !name.is_empty() {
            // No reader here accepts what the parser would not give back.
            let text = Packed::Text(object.to_string().into());
            (self.kinds.entry(kind).or_default()).insert((namespace, name), text);
        }
        Some(())
    }

    /// A kind's objects, by namespace and name. Those with no namespace are in every one.
    pub fn objects<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = Value> + 'a {
        (self.kinds.iter())
            .filter(|((group, name), _)| kind.matches(group, name))
            .flat_map(|(_, objects)| objects)
            .filter(move |((own, _), _)| {
                own.is_empty() || namespace.is_none_or(|only| only == &**own)
            })
            .map(|(_, object)| object.unpack())
    }

    /// One object. One that names no namespace counts as in the default one.
    pub fn get(&self, kind: &GroupVersionKind, namespace: &str, name: &str) -> Option<Value> {
        let objects = self.kinds.get(&(kind.group.clone(), kind.kind.clone()))?;
        let get = |namespace: &str| objects.get(&(namespace.into(), name.into()));
        let unplaced = || get("").filter(|_| namespace == self.default_namespace);
        get(namespace).or_else(unplaced).map(Packed::unpack)
    }

    /// Every object, with its group and kind.
    pub fn packed(&self) -> impl Iterator<Item = (GroupVersionKind, Packed)> {
        self.kinds.iter().flat_map(|((group, kind), objects)| {
            let (group, kind) = (group.clone(), kind.clone());
            let kind = GroupVersionKind {
                group,
                kind,
                version: String::new(),
            };
            objects
                .values()
                .map(move |object| (kind.clone(), object.clone()))
        })
    }

    /// Answers lookups from these objects alone.
    pub fn state(&self) -> State {
        self.state_of(|_, _| true)
    }

    /// The same, from only the kinds whose group and name `keep` accepts.
    pub fn state_of(&self, keep: impl Fn(&str, &str) -> bool) -> State {
        let kept = self.packed().filter(|(it, _)| keep(&it.group, &it.kind));
        State::of_packed(kept, &self.default_namespace)
    }
}

fn has_type(object: &Value) -> bool {
    let is_set = |key| object[key].as_str().is_some_and(|text| !text.is_empty());
    is_set("apiVersion") && is_set("kind")
}

/// Takes one object, or gives up on streaming.
type Take<'a> = &'a mut dyn FnMut(Value) -> Option<()>;
