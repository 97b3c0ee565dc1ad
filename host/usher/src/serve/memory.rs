//! Gives freed memory back to the system.
//!
//! mimalloc does so only in the course of later allocations on the same thread.
//! The compiler's threads make none, so what compiling took would be kept for good.

use std::ffi::{c_int, c_long};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

const INTERVAL: Duration = Duration::from_secs(2);
/// How long a blocking thread waits for more work. What it freed while loading
/// policies can be given back only once it has ended.
const IDLE_THREAD: Duration = Duration::from_millis(250);

#[allow(unsafe_code, reason = "the mimalloc crate wraps neither")]
// SAFETY: these are the signatures in mimalloc.h. They may be called on any thread at any time.
unsafe extern "C" {
    safe fn mi_collect(force: bool);
    safe fn mi_option_set_default(option: c_int, value: c_long);
}

/// `mi_option_purge_delay`. By default freed memory is kept for a second, in
/// which loading policies or a burst of large requests can free hundreds of megabytes.
/// Even 10 ms lets overload pass 256 MiB. None costs up to a tenth of the throughput.
const PURGE_DELAY: c_int = 15;

/// One live allocation keeps a whole huge page of 2 MiB resident, and the kernel
/// fills in again what was given back around it.
#[cfg(target_os = "linux")]
fn refuse_huge_pages() {
    // Failing only costs memory.
    rustix::thread::disable_transparent_huge_pages(true).ok();
}

/// A runtime in which freed memory goes back. Call it before anything large is allocated.
pub fn frugal_runtime() -> std::io::Result<Runtime> {
    #[cfg(target_os = "linux")]
    refuse_huge_pages();
    mi_option_set_default(PURGE_DELAY, 0);
    let threads = usher_loader::threads();
    let runtime = Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .thread_keep_alive(IDLE_THREAD)
        .build()?;
    // It fails only if the pool exists.
    rayon::ThreadPoolBuilder::new()
        .num_threads(usher_loader::loads_at_once())
        .build_global()
        .ok();
    runtime.spawn(give_back());
    Ok(runtime)
}

/// Runs for ever, so it also covers reloads, relists and bursts of requests.
async fn give_back() {
    loop {
        tokio::time::sleep(INTERVAL).await;
        rayon::spawn_broadcast(|_| mi_collect(true));
        mi_collect(true);
    }
}
