//! File names as a CI system wants them.

use std::path::{Component, Path, PathBuf};

/// The file from the working folder, if it is inside. None for standard input.
pub fn relative(file: &str) -> Option<PathBuf> {
    let path = Path::new(Some(file).filter(|file| *file != "-")?);
    let folder = path
        .is_absolute()
        .then(std::env::current_dir)
        .and_then(Result::ok);
    let inside = folder.and_then(|folder| path.strip_prefix(folder).ok());
    let parts = inside.unwrap_or(path).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    Some(if path.as_os_str().is_empty() {
        ".".into()
    } else {
        path
    })
}
