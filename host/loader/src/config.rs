//! The configuration file: a stream of Policy and WorkloadKind documents.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use usher_kubernetes::workloads::{CustomWorkload, WorkloadTypes};
use usher_manifest::SourceMap;
use usher_manifest::files::{self, Entry};
use usher_pipeline::{ModuleRef, PolicySpec};

use crate::WorkloadKindSpec;

/// The `apiVersion` of a Policy.
pub const API_VERSION: &str = "usher.dev/v1alpha1";

/// The configuration that applies when none is given.
pub const DEFAULT_CONFIG: &str = include_str!("default.yaml");

/// Stands for the default configuration among the paths of a set.
const DEFAULT_SET: &str = "builtin:default";

/// A configuration that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, usher_manifest::Problem),
    #[error("{0}: {1}")]
    Syntax(PathBuf, usher_manifest::Error),
    #[error("{file}:{line}: {document}: {}", cause.replace('\n', "\\n"))]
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

/// Where a document was written. One that is in no file has the default.
#[derive(Clone, Debug, Default)]
pub struct DocumentSource {
    pub file: PathBuf,
    map: SourceMap,
}

impl DocumentSource {
    /// A place that is not a file, such as an object in a cluster. Its lines are 0.
    pub fn named(place: &str) -> Self {
        Self {
            file: place.into(),
            map: SourceMap::default(),
        }
    }

    /// The folder that the paths of its module and key start from.
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// The line of the field at a JSON Pointer, or of its nearest ancestor that is written.
    pub fn line(&self, path: &str) -> u32 {
        self.map.locate(path).head().line
    }
}

/// `file:line`.
impl std::fmt::Display for DocumentSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line(""))
    }
}

/// A set of policies to run, in which each name stands once.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub policies: Vec<PolicyDocument>,
    pub workloads: Vec<WorkloadDocument>,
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
            "apiVersion must be {API_VERSION} and kind must be Policy or WorkloadKind"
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
    let name = (metadata.get("name").and_then(Value::as_str))
        .filter(|name| is_name(name))
        .ok_or("metadata.name: give a name of lower-case letters, digits, `-` and `.`")?;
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
        let (name, spec): (_, PolicySpec) = read_document(value, "Policy")?;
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
        let (mut config, default) = (Self::default(), [PathBuf::from(DEFAULT_SET)]);
        for path in if paths.is_empty() { &default } else { paths } {
            let before = config.policies.len() + config.workloads.len();
            if path == Path::new(DEFAULT_SET) {
                config.add(DEFAULT_CONFIG, path)?;
                continue;
            }
            for entry in files::expand(path) {
                let file = PathBuf::from(entry.name());
                let text =
                    Entry::load(entry).map_err(|why| ConfigError::Read(file.clone(), why))?;
                config.add(&text, &file)?;
            }
            if config.policies.len() + config.workloads.len() == before {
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
                    Some(name) => format!("policy {name:?}"),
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
            let source = DocumentSource {
                file: file.into(),
                map: document.source.clone(),
            };
            let added = match is_workload_kind {
                true => self.add_workload(&document.value, source),
                false => self.add_policy(&document.value, source),
            };
            added.map_err(|cause| fault(document.source.span().line, cause))?;
        }
        Ok(())
    }

    fn add_policy(&mut self, value: &Value, source: DocumentSource) -> Result<(), String> {
        let policy = PolicyDocument {
            source,
            ..PolicyDocument::from_value(value)?
        };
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
