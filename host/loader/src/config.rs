//! The configuration file: a stream of Policy documents.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use usher_pipeline::PolicySpec;

/// The `apiVersion` of a Policy.
pub const API_VERSION: &str = "usher.dev/v1alpha1";

/// The configuration that applies when none is given.
pub const DEFAULT_CONFIG: &str = include_str!("default.yaml");

/// A configuration that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, usher_manifest::Problem),
    #[error("{0}: {1}")]
    Syntax(PathBuf, usher_manifest::Error),
    #[error("{file}:{line}: {document}: {cause}")]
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
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyDocument {
    pub name: String,
    pub spec: PolicySpec,
}

/// The policies to run.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub policies: Vec<PolicyDocument>,
    /// The file that they came from. Paths of modules are relative to its folder.
    pub file: Option<PathBuf>,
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
    /// Reads a file or, given none, the default configuration.
    pub fn read(file: Option<&Path>) -> Result<Self, ConfigError> {
        let Some(file) = file else {
            let config = Self::parse(DEFAULT_CONFIG, Path::new("the default configuration"))?;
            return Ok(Self {
                file: None,
                ..config
            });
        };
        let opened = std::fs::File::open(file).map_err(usher_manifest::Problem::from);
        let text = opened.and_then(usher_manifest::load);
        Self::parse(
            &text.map_err(|error| ConfigError::Read(file.into(), error))?,
            file,
        )
    }

    /// Reads the contents of a file as kubectl would, so that the documents
    /// mean the same here as in a cluster.
    pub fn parse(text: &str, file: &Path) -> Result<Self, ConfigError> {
        let documents = match usher_manifest::read(text) {
            (_, Some(error)) => return Err(ConfigError::Syntax(file.into(), error)),
            (documents, None) => documents,
        };
        let mut policies: Vec<PolicyDocument> = Vec::new();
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
            let policy =
                PolicyDocument::from_value(&document.value).map_err(|why| fault(line, why))?;
            if policies.iter().any(|other| other.name == policy.name) {
                return Err(fault(
                    line,
                    "an earlier policy has the same name".to_owned(),
                ));
            }
            policies.push(policy);
        }
        if policies.is_empty() {
            return Err(ConfigError::Empty(file.into()));
        }
        Ok(Self {
            policies,
            file: Some(file.into()),
        })
    }

    /// The folder that the paths of modules start from.
    pub fn folder(&self) -> &Path {
        self.file
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""))
    }
}
