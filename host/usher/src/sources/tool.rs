//! Runs `kustomize` and `helm`.

use std::io;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many outputs are held at once.
pub const BATCH: usize = 16;
/// Each run of a tool can take hundreds of megabytes.
const MOST_AT_ONCE: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("it needs {0}, which is not on PATH; install that, or leave the folder out")]
    Missing(&'static str),
    #[error("{0} failed: {1:.1500}")]
    Failed(&'static str, String),
    #[error("cannot read what it renders to: {0}")]
    Unreadable(String),
    #[error("cannot render it: {0}")]
    Io(#[from] io::Error),
}

/// What a folder renders to.
#[derive(Default)]
pub struct Output {
    /// As the tool's own users get it.
    pub plain: Option<String>,
    /// From Kustomize, with each object's file in an annotation.
    pub traced: Option<String>,
}

/// Returns what the tool printed.
pub fn run(
    name: &'static str,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<String, RenderError> {
    let output = match arguments(Command::new(name).stdin(Stdio::null())).output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(RenderError::Missing(name));
        }
        output => output?,
    };
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said
            .find("Error: ")
            .map_or(&*said, |at| &said[at + "Error: ".len()..]);
        let words = Vec::from_iter(said.split_whitespace()).join(" ");
        return Err(RenderError::Failed(
            name,
            if words.is_empty() {
                output.status.to_string()
            } else {
                words
            },
        ));
    }
    usher_manifest::load(&output.stdout[..])
        .map_err(|problem| RenderError::Unreadable(problem.to_string()))
}

/// The results are in the order of the items.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let at = next.fetch_add(1, Ordering::Relaxed);
        Some((at, work(items.get(at)?)))
    };
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_AT_ONCE);
    let mut results = std::thread::scope(|scope| {
        let workers = Vec::from_iter(
            (0..threads).map(|_| scope.spawn(|| Vec::from_iter(std::iter::from_fn(take)))),
        );
        Vec::from_iter(workers.into_iter().flat_map(|it| {
            it.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }))
    });
    results.sort_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}
