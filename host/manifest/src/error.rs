use crate::Span;
use crate::limits::{MAX_BYTES, MAX_DEPTH};

/// A problem and where in the text it is.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct Error {
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in characters.
    pub column: u32,
    /// What is wrong there.
    pub problem: Problem,
}

/// Why a manifest cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("not UTF-8, nor UTF-16 with a byte order mark")]
    Encoding,
    #[error("not valid YAML: {0}")]
    Yaml(String),
    #[error("not valid JSON: {0}")]
    Json(String),
    #[error("nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the lists of this document have more than the limit of {0} items")]
    TooManyItems(usize),
    #[error("aliases expand beyond the limit")]
    TooManyAliases,
    #[error("an alias refers to a value that contains it")]
    RecursiveAlias,
    #[error("a key must be a string, number or boolean (is this an unrendered template?)")]
    Key,
    #[error(
        "duplicate key \"kind\": a Secret and another object run together; put `---` between them"
    )]
    MergedSecret,
    #[error("`<<` takes a map or a list of maps")]
    Merge,
    #[error("JSON has no infinity or NaN; quote the value")]
    NotFinite,
    #[error("the value does not fit its tag !!{0}")]
    Tag(String),
}

impl Problem {
    pub(crate) fn at(self, span: Span) -> Error {
        Error {
            line: span.line,
            column: span.column,
            problem: self,
        }
    }
}
