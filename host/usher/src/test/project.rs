//! Finds a project's cases and its built module.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Error;
use crate::style::escape;

/// The folder of a project's cases.
pub const TESTS: &str = "tests";

/// The one hidden folder that is searched.
const KYVERNO_TESTS: &str = ".kyverno-test";

const SOURCES: [&str; 4] = ["rs", "py", "toml", "wit"];

/// The file itself, a project's cases, or the YAML files below a folder.
pub fn case_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let tests = path.join(TESTS);
    let folder = if tests.is_dir() { &tests } else { path };
    files(folder, &["yaml", "yml"], usize::MAX)
        .map_err(|error| Error::Read(folder.to_owned(), error.into()))
}

/// The module of the project that holds the first path, or else of this folder.
pub fn module(paths: &[PathBuf]) -> Result<PathBuf, Error> {
    let here = Path::new(".");
    let holders = paths.iter().take(1).flat_map(|path| path.ancestors());
    let is_built = |folder: &Path| files(folder, &["wasm"], 0).is_ok_and(|m| !m.is_empty());
    let mut projects = holders.filter(|folder| folder.join(TESTS).is_dir() && is_built(folder));
    let folder = projects.next().unwrap_or(here);
    let full = folder.canonicalize()?;
    let mut modules = files(folder, &["wasm"], 0)?;
    let is_namesake = |module: &PathBuf| module.file_stem() == full.file_name();
    if modules.iter().any(is_namesake) {
        modules.retain(is_namesake);
    }
    match modules.as_slice() {
        [] => Err(Error::NoModule(full)),
        [module] => {
            warn_if_stale(folder, module);
            Ok(module.clone())
        }
        _ => Err(Error::SeveralModules(full)),
    }
}

fn warn_if_stale(folder: &Path, module: &Path) {
    let modified = |file: &Path| -> Option<SystemTime> { file.metadata().ok()?.modified().ok() };
    let built = modified(module);
    let sources = files(folder, &SOURCES, 4).unwrap_or_default();
    if let Some(source) = sources.iter().find(|source| modified(source) > built) {
        let (source, module) = (escape(source.display()), escape(module.display()));
        let warning = format!("warning: {source} is newer than {module}; run `usher build`");
        writeln!(io::stderr(), "{warning}").ok();
    }
}

/// In order of name, without hidden files, build products or linked folders.
fn files(folder: &Path, extensions: &[&str], depth: usize) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        if name.as_encoded_bytes().starts_with(b".") && name != KYVERNO_TESTS || name == "target" {
            continue;
        }
        if !entry.file_type()?.is_dir() {
            let extension = path.extension().unwrap_or_default();
            // A broken link is reported. Reading a pipe could block for ever.
            let is_file = path.is_file() || !path.exists();
            if is_file && extensions.iter().any(|wanted| extension == *wanted) {
                found.push(path);
            }
        } else if depth > 0 {
            found.extend(files(&path, extensions, depth - 1)?);
        }
    }
    found.sort();
    Ok(found)
}

/// Whether this is a folder with any file of cases.
pub fn has_cases(folder: &Path) -> bool {
    folder.is_dir() && case_files(folder).is_ok_and(|files| !files.is_empty())
}
