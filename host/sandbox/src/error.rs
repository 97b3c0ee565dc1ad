//! Why a module cannot run.

use usher_pipeline::PolicyError;

use crate::WIT_VERSION;

/// The WebAssembly engine cannot start on this machine.
#[derive(Debug, thiserror::Error)]
#[error("cannot start the WebAssembly engine: {0}")]
pub struct EngineError(pub(crate) String);

/// A module, or its settings, cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("it is not WebAssembly")]
    NotWasm,
    #[error("it is truncated: the bytes end early, at offset {0}")]
    Truncated(usize),
    #[error("it is not valid WebAssembly: {0}")]
    Invalid(String),
    #[error("it has the wrong world, not usher:policy/policy: {0}")]
    WrongWorld(String),
    #[error(
        "it was built for a newer WIT version, usher:policy@{0}; this usher supports up to {WIT_VERSION}"
    )]
    NewerContract(String),
    #[error(
        "it has a forbidden import, {0:?}; a policy may import only usher:policy, usher:access, usher:registry and, without files or network, WASI 0.2"
    )]
    ForbiddenImport(String),
    #[error("its `{function}` failed: {cause}")]
    Call {
        function: &'static str,
        cause: PolicyError,
    },
    #[error("its `{function}` returned JSON that breaks the contract: {cause}")]
    Document {
        function: &'static str,
        cause: serde_json::Error,
    },
    #[error("its settings schema is not usable: {0}")]
    Schema(String),
    #[error("bad settings: {0}")]
    Settings(String),
}

/// An error and its causes on one line.
pub(crate) fn one_line(error: impl std::fmt::Display) -> String {
    format!("{error:#}")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
