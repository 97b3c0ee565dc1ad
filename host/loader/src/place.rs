//! Where a document was written.

use std::path::{Path, PathBuf};

use serde_json::Value;
use usher_manifest::{Location, SourceMap};

/// Where a document was written. One that is in no file has the default.
#[derive(Clone, Debug, Default)]
pub struct DocumentSource {
    pub file: PathBuf,
    map: SourceMap,
    /// For a Policy that runs another tool's documents, where each of those is.
    parts: Vec<Self>,
}

impl DocumentSource {
    pub fn new(file: &Path, map: SourceMap) -> Self {
        Self {
            file: file.into(),
            map,
            parts: Vec::new(),
        }
    }

    pub(crate) fn with_parts(self, parts: Vec<Self>) -> Self {
        Self { parts, ..self }
    }

    pub(crate) fn part(&self, at: usize) -> Option<&Self> {
        self.parts.get(at)
    }

    /// A place that is not a file, such as an object in a cluster. Its lines are 0.
    pub fn named(place: &str) -> Self {
        Self::new(Path::new(place), SourceMap::default())
    }

    /// The folder that the paths of its module and key start from.
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// The file and line of the field at a JSON Pointer, or of its nearest ancestor that is written.
    pub fn locate(&self, path: &str) -> (&Path, u32) {
        let in_part = path
            .strip_prefix("/spec/settings/documents/")
            .and_then(|path| {
                let (at, path) = path.split_at(path.find('/').unwrap_or(path.len()));
                Some(self.part(at.parse().ok()?)?.locate(path))
            });
        in_part.unwrap_or_else(|| (&self.file, self.map.locate(path).head().line))
    }

    /// The line of a fault such as `spec.validations[0].expression: …`, or `spec.rego: line 3: …`.
    pub(crate) fn line_of_fault(&self, document: &Value, fault: &str) -> u32 {
        let (field, cause) = fault.split_once(": ").unwrap_or((fault, ""));
        let path = format!("/{}", field.replace(['.', '['], "/").replace(']', ""));
        let in_text = cause
            .strip_prefix("line ")
            .and_then(|it| it.split_once(':')?.0.parse::<u32>().ok());
        let Location { key, value, .. } = self.map.locate(&path);
        // Only a block scalar has the same lines in the file. It starts below its key.
        let is_block = key.is_none_or(|key| key.line < value.line)
            && document
                .pointer(&path)
                .and_then(Value::as_str)
                .is_some_and(|it| it.contains('\n'));
        match in_text.filter(|_| is_block && value.line > 0) {
            Some(line) => value.line + line - 1,
            None => self.locate(&path).1,
        }
    }
}

/// `file:line`.
impl std::fmt::Display for DocumentSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.locate("").1)
    }
}
