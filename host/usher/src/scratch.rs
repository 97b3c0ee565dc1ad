//! Temporary files that Ctrl-C does not leave behind.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};

/// The folders to remove. None until signals are watched.
static FOLDERS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// While it is held, a signal waits.
pub type Uninterrupted = MutexGuard<'static, Option<Vec<PathBuf>>>;

fn lock() -> Uninterrupted {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn uninterrupted() -> io::Result<Uninterrupted> {
    let mut folders = lock();
    if folders.is_none() {
        watch_signals()?;
        *folders = Some(Vec::new());
    }
    Ok(folders)
}

fn watch_signals() -> io::Result<()> {
    let (report, ready) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let watch = async {
            let kinds = [
                SignalKind::interrupt(),
                SignalKind::terminate(),
                SignalKind::hangup(),
            ];
            let mut signals = kinds
                .into_iter()
                .map(signal)
                .collect::<io::Result<Vec<_>>>()?;
            report.send(Ok(())).ok();
            let (_, at, _) =
                futures::future::select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))).await;
            let folders = lock();
            for folder in folders.iter().flatten() {
                std::fs::remove_dir_all(folder).ok();
            }
            std::process::exit(128 + kinds[at].as_raw_value())
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build();
        report.send(runtime.and_then(|it| it.block_on(watch))).ok();
    });
    ready.recv().map_err(io::Error::other)?
}

/// A folder that goes when this is dropped, or the process is told to end.
pub struct Folder {
    _guard: TempDir,
    path: PathBuf,
}

impl Folder {
    pub fn new() -> io::Result<Self> {
        let mut folders = uninterrupted()?;
        let guard = tempfile::Builder::new().prefix("usher-").tempdir()?;
        let path = guard.path().canonicalize()?;
        folders.get_or_insert_default().push(path.clone());
        Ok(Self {
            _guard: guard,
            path,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file in it, and the folders on the way.
    pub fn write(&self, name: &Path, contents: &[u8]) -> io::Result<()> {
        let _uninterrupted = lock();
        let path = self.path.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
        std::fs::write(path, contents)
    }
}
