//! Where a document was written.

use std::path::{Path, PathBuf};

use usher_manifest::SourceMap;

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

    /// The line of a field such as `spec.validations[0].expression`.
    pub(crate) fn line_of_field(&self, field: &str) -> u32 {
        self.locate(&format!(
            "/{}",
            field.replace(['.', '['], "/").replace(']', "")
        ))
        .1
    }
}

/// `file:line`.
impl std::fmt::Display for DocumentSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.locate("").1)
    }
}
