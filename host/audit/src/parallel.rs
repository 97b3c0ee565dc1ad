//! Spreads an audit over every core.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, panic, thread};

/// Does the work for each item, and joins the results in the items' order.
/// It blocks the calling thread, and with it any runtime on that thread.
pub fn on_every_core<I: Sync, T: Send>(
    items: &[I],
    work: impl AsyncFn(&I) -> Vec<T> + Sync,
) -> io::Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let worker = || -> io::Result<Vec<(usize, T)>> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()?;
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else {
                return Ok(results);
            };
            results.extend(runtime.block_on(work(item)).into_iter().map(|r| (index, r)));
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut results = Vec::new();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..cores.min(items.len()))
            .map(|_| scope.spawn(worker))
            .collect();
        workers.into_iter().try_for_each(|worker| {
            let done = worker.join().unwrap_or_else(|e| panic::resume_unwind(e));
            done.map(|done| results.extend(done))
        })
    })?;
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
