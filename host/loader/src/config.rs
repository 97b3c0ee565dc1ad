//! A set of policies, read from files of documents.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use usher_kubernetes::workloads::{CustomWorkload, WorkloadTypes};
use usher_manifest::files::{self, Entry};
use usher_pipeline::{ModuleRef, PolicySpec};

use crate::imports::is_companion;
use crate::{DocumentSource, Imports, WorkloadKindSpec};

/// The `apiVersion` of a Policy.
pub const API_VERSION: &str = "usher.dev/v1alpha1";

/// The configuration that applies when none is given.
pub const DEFAULT_CONFIG: &str = usher_bundled::DEFAULT_CONFIG;

/// Stands for the default configuration among the paths of a set.
const DEFAULT_SET: &str = "builtin:default";

/// Unless their Policies say otherwise, mirrors come before pull secrets are chosen, and digests after.
const PRIORITIES: [(&str, i32); 2] = [
    ("builtin:image-mirrors", 45),
    ("builtin:image-digests", 110),
];

/// A configuration that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, usher_manifest::Problem),
    #[error("{0}: {1}")]
    Syntax(PathBuf, usher_manifest::Error),
    #[error("{file}{}: {document}: {}", at_line(*line), cause.replace('\n', "\\n"))]
    Document {
        file: PathBuf,
        line: u32,
        /// The policy by name, or the document by number.
        document: String,
        cause: String,
    },
    #[error("{0}: it has no Policy documents; `usher config default` prints some to start from")]
    Empty(PathBuf),
}

/// An object in a cluster has no lines.
fn at_line(line: u32) -> String {
    if line == 0 {
        String::new()
    } else {
        format!(":{line}")
    }
}

impl ConfigError {
    /// A fault in another tool's document, at the field that the cause starts with.
    pub(crate) fn of_document(document: &Value, source: &DocumentSource, cause: String) -> Self {
        Self::Document {
            file: source.file.clone(),
            line: source.line_of_fault(document, &cause),
            document: format!(
                "{} {}",
                document["kind"].as_str().unwrap_or_default(),
                document["metadata"]["name"]
            ),
            cause,
        }
    }
}

/// One Policy.
#[derive(Clone, Debug)]
pub struct PolicyDocument {
    pub name: String,
    pub spec: PolicySpec,
    pub source: DocumentSource,
}

/// One WorkloadKind.
#[derive(Clone, Debug)]
pub struct WorkloadDocument {
    pub name: String,
    pub declared: CustomWorkload,
    /// The spec as it was written.
    spec: Value,
    pub source: DocumentSource,
}

/// A set of policies to run, in which each name stands once.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub policies: Vec<PolicyDocument>,
    pub workloads: Vec<WorkloadDocument>,
    /// Other tools' documents. [`link`](Self::link) makes policies of them.
    pub imports: Imports,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document<S> {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    metadata: serde_json::Map<String, Value>,
    spec: S,
    #[serde(default, rename = "status")]
    _status: IgnoredAny,
}

/// What `kubectl get` may print, so that its output is a configuration too.
const METADATA_KEYS: [&str; 13] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "ownerReferences",
    "resourceVersion",
    "uid",
];

/// A document of one of Usher's kinds.
pub fn document(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A document's name and spec, or which field is wrong and why.
fn read_document<S: DeserializeOwned>(value: &Value, kind: &str) -> Result<(String, S), String> {
    if value["apiVersion"] != API_VERSION || value["kind"] != kind {
        return Err(format!(
            "apiVersion must be {API_VERSION} and kind must be Policy or WorkloadKind, unless it is another tool's policy; \
             give objects that policies look up, such as parameters, with --state"
        ));
    }
    let Document { metadata, spec, .. } =
        serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
    if let Some(key) = metadata
        .keys()
        .find(|key| !METADATA_KEYS.contains(&key.as_str()))
    {
        return Err(format!("metadata: unknown field `{key}`"));
    }
    let name = check_name(metadata.get("name").and_then(Value::as_str))?;
    Ok((name.to_owned(), spec))
}

impl PolicyDocument {
    fn with_absolute_paths(&self) -> PolicySpec {
        let absolute = |path: &str| {
            let path = self.source.folder().join(path);
            std::path::absolute(&path)
                .unwrap_or(path)
                .display()
                .to_string()
        };
        let mut spec = self.spec.clone();
        if let ModuleRef::File(path) = &mut spec.module {
            *path = absolute(path);
        }
        if let Some(signature) = spec.signature.as_mut().filter(|it| it.key_file().is_some()) {
            signature.public_key = absolute(&signature.public_key);
        }
        spec
    }

    /// Reads one document, or says which field is wrong and why.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        let (name, mut spec): (_, PolicySpec) = read_document(value, "Policy")?;
        let usual = PRIORITIES.iter().find(|it| value["spec"]["module"] == it.0);
        if let Some((_, priority)) = usual.filter(|_| value["spec"]["priority"].is_null()) {
            spec.priority = *priority;
        }
        match spec.fault() {
            Some(fault) => Err(format!("spec.{fault}")),
            None => Ok(Self {
                name,
                spec,
                source: DocumentSource::default(),
            }),
        }
    }
}

impl WorkloadDocument {
    /// Reads one document, or says which field is wrong and why.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        let (name, spec): (_, WorkloadKindSpec) = read_document(value, "WorkloadKind")?;
        Ok(Self {
            name,
            declared: spec.declared()?,
            spec: value["spec"].clone(),
            source: DocumentSource::default(),
        })
    }
}

pub(crate) fn check_name(name: Option<&str>) -> Result<&str, &'static str> {
    (name.filter(|name| is_name(name)))
        .ok_or("metadata.name: give a name of lower-case letters, digits, `-` and `.`")
}

fn is_name(name: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 253
        && name.starts_with(alphanumeric)
        && name.ends_with(alphanumeric)
        && name
            .chars()
            .all(|c| alphanumeric(c) || c == '-' || c == '.')
}

impl Config {
    /// Reads files, folders and `builtin:default` as one set. Given none, it reads the last.
    pub fn read(paths: &[PathBuf]) -> Result<Self, ConfigError> {
        let mut config = Self::read_unlinked(paths)?;
        config.link(&Imports::default())?;
        Ok(config)
    }

    /// Makes policies of other tools' documents, once all are added. `base` supplies
    /// what they lack, as a cluster does the bindings of a policy that is being changed.
    pub fn link(&mut self, base: &Imports) -> Result<(), ConfigError> {
        for policy in self.imports.link(base) {
            let policy = policy?;
            let (document, source) = (policy.imported()[0].clone(), policy.source.clone());
            self.push(policy)
                .map_err(|cause| ConfigError::of_document(&document, &source, cause))?;
        }
        Ok(())
    }

    fn len(&self) -> usize {
        self.policies.len() + self.workloads.len() + self.imports.len()
    }

    /// As [`read`](Self::read), for a set that is to be [linked](Self::link) with a cluster's.
    pub fn read_unlinked(paths: &[PathBuf]) -> Result<Self, ConfigError> {
        let (mut config, default) = (Self::default(), [PathBuf::from(DEFAULT_SET)]);
        for path in if paths.is_empty() { &default } else { paths } {
            let before = config.len();
            if path == Path::new(DEFAULT_SET) {
                config.add(DEFAULT_CONFIG, path)?;
                continue;
            }
            for entry in files::expand(path) {
                let file = PathBuf::from(entry.name());
                let is_found = matches!(entry, Entry::Found(_));
                let text =
                    Entry::load(entry).map_err(|why| ConfigError::Read(file.clone(), why))?;
                if !(is_found && is_companion(&file, &text)) {
                    config.add(&text, &file)?;
                }
            }
            if config.len() == before {
                return Err(ConfigError::Empty(path.clone()));
            }
        }
        Ok(config)
    }

    /// Adds the contents of a file, read as kubectl would, so that the documents
    /// mean the same here as in a cluster.
    pub fn add(&mut self, text: &str, file: &Path) -> Result<(), ConfigError> {
        let documents = match usher_manifest::read(text) {
            (_, Some(error)) => return Err(ConfigError::Syntax(file.into(), error)),
            (documents, None) => documents,
        };
        for (index, document) in documents.iter().enumerate() {
            let is_workload_kind = document.value["kind"] == "WorkloadKind";
            let fault = |line, cause| ConfigError::Document {
                file: file.into(),
                line,
                document: match document.value["metadata"]["name"].as_str() {
                    Some(name) if is_workload_kind => format!("workload kind {name:?}"),
                    Some(name) => match document.value["kind"].as_str() {
                        Some("Policy") | None => format!("policy {name:?}"),
                        Some(kind) => format!("{} {name:?}", kind.escape_debug()),
                    },
                    None => format!("document {}", index + 1),
                },
                cause,
            };
            if let Some(key) = document.duplicates.first() {
                return Err(fault(
                    key.span.line,
                    format!("duplicate key `{}`", key.name),
                ));
            }
            let source = DocumentSource::new(file, document.source.clone());
            if Imports::takes(&document.value) {
                self.import(&document.value, source)?;
                continue;
            }
            let added = match is_workload_kind {
                true => self.add_workload(&document.value, source),
                false => self.add_policy(&document.value, source),
            };
            added.map_err(|cause| fault(document.source.span().line, cause))?;
        }
        Ok(())
    }

    /// Adds one of another tool's documents.
    pub fn import(&mut self, document: &Value, source: DocumentSource) -> Result<(), ConfigError> {
        (self.imports.add(document, source.clone()))
            .map_err(|cause| ConfigError::of_document(document, &source, cause))
    }

    fn add_policy(&mut self, value: &Value, source: DocumentSource) -> Result<(), String> {
        self.push(PolicyDocument {
            source,
            ..PolicyDocument::from_value(value)?
        })
    }

    fn push(&mut self, policy: PolicyDocument) -> Result<(), String> {
        if let Some(other) = self.find(&policy.name) {
            return Err(format!(
                "an earlier policy has the same name, at {}",
                other.source
            ));
        }
        self.policies.push(policy);
        Ok(())
    }

    fn add_workload(&mut self, value: &Value, source: DocumentSource) -> Result<(), String> {
        let new = WorkloadDocument {
            source,
            ..WorkloadDocument::from_value(value)?
        };
        let kind = |it: &WorkloadDocument| (it.declared.group.clone(), it.declared.kind.clone());
        if let Some(other) = self
            .workloads
            .iter()
            .find(|it| it.name == new.name || kind(it) == kind(&new))
        {
            return Err(format!(
                "an earlier one has the same name or kind, at {}",
                other.source
            ));
        }
        self.workloads.push(new);
        Ok(())
    }

    /// A text that [`add`](Self::add) reads as this set, from any folder: its documents in JSON, one a line.
    pub fn to_text(&self) -> String {
        let policies = self.policies.iter();
        let policies =
            policies.map(|it| document("Policy", &it.name, json!(it.with_absolute_paths())));
        let workloads =
            (self.workloads.iter()).map(|it| document("WorkloadKind", &it.name, it.spec.clone()));
        let lines = policies.chain(workloads).map(|it| it.to_string() + "\n");
        lines.collect()
    }

    /// The built-in workload kinds, and those that it declares.
    pub fn workload_types(&self) -> WorkloadTypes {
        self.workloads
            .iter()
            .map(|it| it.declared.clone())
            .collect()
    }

    /// The policy of this name.
    pub fn find(&self, name: &str) -> Option<&PolicyDocument> {
        self.policies.iter().find(|policy| policy.name == name)
    }
}
