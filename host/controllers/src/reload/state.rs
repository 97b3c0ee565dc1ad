//! Lookups answered from the files given as `--state`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_objects::State;

use crate::reload::files::{WatchedFile, read_blocking};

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
        let mut changed = false;
        for file in &mut self.files {
            changed |= file.changed().await;
        }
        if !changed {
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
    let files: Vec<_> = (paths.iter().map(|file| read(file))).collect::<Result<_, _>>()?;
    Ok(Arc::new(State::new(files.into_iter().flatten(), "default")))
}

fn read(file: &Path) -> Result<Vec<Value>, StateError> {
    let objects = || -> Result<_, Box<dyn std::error::Error>> {
        let objects = usher_manifest::parse(&usher_manifest::load(File::open(file)?)?)?;
        let is_named =
            |object: &Value| object["kind"].is_string() && object["metadata"]["name"].is_string();
        match objects.iter().position(|object| !is_named(object)) {
            Some(at) => Err(format!("object {} has no kind or no metadata.name", at + 1).into()),
            None => Ok(objects),
        }
    };
    objects().map_err(|cause| StateError {
        file: file.to_owned(),
        cause: cause.to_string(),
    })
}
