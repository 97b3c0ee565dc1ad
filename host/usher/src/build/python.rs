//! Compiles a Python project with componentize-py.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use toml_edit::Document;

use super::Compiled;
use crate::style::escape;

const TOOL: &str = "componentize-py";
const TOOL_VERSION: &str = "0.25.1";
const MANIFEST: &str = "pyproject.toml";

/// Used by a project that has no copy of its own.
const HELPER: &str = include_str!("../../../../templates/python/usher.py");
const WIT: &str = include_str!("../../../../wit/policy.wit");

#[derive(Debug, thiserror::Error)]
pub enum PythonError {
    #[error(
        "cannot run {}: {}\nInstall it from PyPI, in the project's folder:\n  \
         python3 -m venv .venv\n  .venv/bin/pip install {TOOL}=={TOOL_VERSION}",
        escape(.0.display()), .1
    )]
    MissingTool(PathBuf, io::Error),
    #[error("{TOOL} failed; see its errors above. Usher is tested with version {TOOL_VERSION}")]
    Failed,
    #[error("cannot take the project's name from {}: {}", escape(.0.display()), escape(.1))]
    Name(PathBuf, String),
    #[error("cannot use a temporary folder: {0}")]
    Scratch(#[from] io::Error),
}

pub fn is_project(folder: &Path) -> bool {
    folder.join("policy.py").is_file()
}

/// `project` is an absolute path.
pub fn compile(project: &Path) -> Result<Compiled, PythonError> {
    let manifest = project.join(MANIFEST);
    let name = name(&manifest).map_err(|cause| PythonError::Name(manifest, cause))?;

    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("usher.py"), HELPER)?;
    let mut wit = project.join("wit");
    if !wit.is_dir() {
        wit = scratch.path().join("policy.wit");
        fs::write(&wit, WIT)?;
    }
    let output = scratch.path().join("policy.wasm");

    let venv = project.join(".venv");
    let tool = Some(venv.join("bin").join(TOOL))
        .filter(|tool| tool.is_file())
        .unwrap_or_else(|| TOOL.into());
    let mut command = Command::new(&tool);
    command
        .current_dir(project)
        // It looks here for the packages that the policy imports.
        .envs(venv.is_dir().then_some(("VIRTUAL_ENV", &venv)))
        .args(["--quiet", "--world", "policy", "--wit-path"])
        .arg(wit)
        .args(["componentize", "policy", "-p", ".", "-p"])
        .arg(scratch.path())
        .arg("--output")
        .arg(&output);
    let status = (command.status()).map_err(|error| PythonError::MissingTool(tool, error))?;
    if !status.success() {
        return Err(PythonError::Failed);
    }
    let bytes = fs::read(output)?;
    Ok(Compiled { name, bytes })
}

fn name(manifest: &Path) -> Result<String, String> {
    let text = fs::read_to_string(manifest).map_err(|error| error.to_string())?;
    let manifest = Document::parse(text).map_err(|error| error.message().to_owned())?;
    let name = (manifest.get("project"))
        .and_then(|project| project.get("name")?.as_str())
        .ok_or("there is no `name` under [project]")?;
    // It becomes a file's name, which must stay in the project's folder.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.is_empty() || !name.chars().all(is_plain) {
        return Err("a name has only letters, digits, `-`, `_` and `.`".to_owned());
    }
    Ok(name.to_owned())
}
