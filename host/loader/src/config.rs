//! The configuration file: a stream of Policy documents.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use usher_manifest::SourceMap;
use usher_manifest::files::{self, Entry};
use usher_pipeline::PolicySpec;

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

/// Where a Policy was written. One that is in no file has the default.
#[derive(Clone, Debug, Default)]
pub struct DocumentSource {
    pub file: PathBuf,
    map: SourceMap,
}

impl DocumentSource {
    /// The folder that the paths of its module and key start from.
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// The line of the field at a JSON Pointer, or of its nearest ancestor that is written.
    pub fn line(&self, path: &str) -> u32 {
        self.map.locate(path).head().line
    }
}

/// A set of policies to run, in which each name stands once.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub policies: Vec<PolicyDocument>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    metadata: serde_json::Map<String, Value>,
    spec: PolicySpec,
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

impl PolicyDocument {
    /// Reads one document, or says which field is wrong and why.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        if value["apiVersion"] != API_VERSION || value["kind"] != "Policy" {
            return Err(format!(
                "apiVersion must be {API_VERSION} and kind must be Policy"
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
        match spec.fault() {
            Some(fault) => Err(format!("spec.{fault}")),
            None => Ok(Self {
                name: name.to_owned(),
                spec,
                source: DocumentSource::default(),
            }),
        }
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
            let before = config.policies.len();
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
            if config.policies.len() == before {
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
            let fault = |line, cause| ConfigError::Document {
                file: file.into(),
                line,
                document: match document.value["metadata"]["name"].as_str() {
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
            let line = document.source.span().line;
            let mut policy =
                PolicyDocument::from_value(&document.value).map_err(|why| fault(line, why))?;
            if let Some(other) = self.find(&policy.name) {
                let (file, first) = (other.source.file.display(), other.source.line(""));
                let cause = format!("an earlier policy has the same name, at {file}:{first}");
                return Err(fault(line, cause));
            }
            policy.source = DocumentSource {
                file: file.into(),
                map: document.source.clone(),
            };
            self.policies.push(policy);
        }
        Ok(())
    }

    /// The policy of this name.
    pub fn find(&self, name: &str) -> Option<&PolicyDocument> {
        self.policies.iter().find(|policy| policy.name == name)
    }
}
