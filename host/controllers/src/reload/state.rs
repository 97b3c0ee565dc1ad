//! Lookups answered from the files given as `--state`.

use std::path::PathBuf;
use std::sync::Arc;

use usher_kubernetes::workloads::WorkloadTypes;
use usher_objects::{Dump, State};

use crate::reload::files::{WatchedFile, any_changed, read_blocking};

/// A state file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the state {}: {cause}", file.display())]
pub struct StateError {
    file: PathBuf,
    cause: String,
}

/// The last good contents of some files.
pub struct StateFiles {
    files: Vec<WatchedFile>,
    pub(crate) state: Arc<State>,
}

impl StateFiles {
    /// Reads the files for the first time.
    pub async fn open(paths: &[PathBuf]) -> Result<Self, StateError> {
        let mut files = Vec::new();
        for path in paths {
            files.push(WatchedFile::new(path.clone()).await);
        }
        let state = read_all(paths)?;
        Ok(Self { files, state })
    }

    /// Reads them again if one has changed, and says how that went.
    pub(crate) async fn refresh(&mut self) -> Option<Result<(), String>> {
        if !any_changed(&mut self.files).await {
            return None;
        }
        let paths: Vec<_> = self.files.iter().map(|file| file.path.clone()).collect();
        let state = read_blocking(move || match paths.iter().find(|path| !path.is_file()) {
            // A pipe would now read as empty, or never end.
            Some(file) => Err(StateError {
                file: file.clone(),
                cause: "it is missing, or not a regular file".to_owned(),
            }),
            None => read_all(&paths),
        });
        Some(state.await.map(|state| self.state = state))
    }
}

fn read_all(paths: &[PathBuf]) -> Result<Arc<State>, StateError> {
    // Only a regular file is read again.
    if let Some(folder) = paths.iter().find(|path| path.is_dir()) {
        return Err(StateError {
            file: folder.clone(),
            cause: "it is a folder; name each file".to_owned(),
        });
    }
    let dump = Dump::read_all(paths, "default", &WorkloadTypes::default());
    let dump = dump.map_err(|error| StateError {
        file: error.file.into(),
        cause: error.cause.to_string(),
    })?;
    Ok(Arc::new(dump.state()))
}
