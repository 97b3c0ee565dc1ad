//! Notices changes to files by looking at them. Unlike file events, that
//! follows links, such as the `..data` that the kubelet swaps, on any volume.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A change is taken to be complete once the file has stayed the same for this long.
const QUIET: Duration = Duration::from_millis(200);
/// A file that keeps changing is read after this long anyway.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Differs whenever the contents of a file, or of a folder's manifests, may. A missing
/// file has none, and neither has a pipe, which cannot be read again.
pub(crate) type Stamp = Option<u64>;

async fn stamp(path: &Path) -> Stamp {
    let path = path.to_owned();
    let hash = move || {
        if !path.is_file() && !path.is_dir() {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        for name in usher_manifest::files::expand(&path)
            .iter()
            .map(|it| it.name())
        {
            let file = std::fs::metadata(&name).ok();
            let marks = file.map(|file| (file.len(), file.modified().ok(), identity(&file)));
            (name, marks).hash(&mut hasher);
        }
        Some(hasher.finish())
    };
    tokio::task::spawn_blocking(hash).await.ok()?
}

/// Tells apart files whose times were preserved.
#[cfg(unix)]
fn identity(file: &Metadata) -> [i128; 4] {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanoseconds) = (file.ctime().into(), file.ctime_nsec().into());
    [file.dev().into(), file.ino().into(), seconds, nanoseconds]
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> [i128; 4] {
    [0; 4]
}

/// Create it before reading the file, so that no change falls in between.
pub(crate) struct WatchedFile {
    pub path: PathBuf,
    /// As of the last change that was reported.
    pub stamp: Stamp,
    change: Option<PendingChange>,
}

struct PendingChange {
    stamp: Stamp,
    began: Instant,
    latest: Instant,
}

impl WatchedFile {
    pub async fn new(path: PathBuf) -> Self {
        Self {
            stamp: stamp(&path).await,
            path,
            change: None,
        }
    }

    /// True once for each change, when it seems complete.
    pub async fn changed(&mut self) -> bool {
        let (stamp, now) = (stamp(&self.path).await, Instant::now());
        if stamp == self.stamp {
            self.change = None;
            return false;
        }
        let change = self.change.get_or_insert(PendingChange {
            stamp,
            began: now,
            latest: now,
        });
        if change.stamp != stamp {
            (change.stamp, change.latest) = (stamp, now);
        }
        let complete = now - change.latest >= QUIET || now - change.began >= LONGEST_WAIT;
        if complete {
            (self.stamp, self.change) = (stamp, None);
        }
        complete
    }
}

/// Looks at every file, so that none is left with a change to report.
pub(crate) async fn any_changed(files: impl IntoIterator<Item = &mut WatchedFile>) -> bool {
    let mut changed = false;
    for file in files {
        changed |= file.changed().await;
    }
    changed
}

/// Reads files on a thread that answers no requests.
pub(crate) async fn read_blocking<T: Send + 'static, E: ToString>(
    read: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, String> {
    let task = tokio::task::spawn_blocking(|| read().map_err(|error| error.to_string()));
    task.await.unwrap_or_else(|error| Err(error.to_string()))
}
