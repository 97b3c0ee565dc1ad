//! Gives freed memory back to the system.
//!
//! mimalloc does so only in the course of later allocations on the same thread.
//! The compiler's threads make none, so what compiling took would be kept for good.

use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(2);

#[allow(unsafe_code, reason = "the mimalloc crate has no safe way to collect")]
// SAFETY: this is the signature in mimalloc.h. It may be called on any thread at any time.
unsafe extern "C" {
    safe fn mi_collect(force: bool);
}

/// Runs for ever, so it also covers reloads, relists and bursts of requests.
pub async fn give_back() {
    loop {
        tokio::time::sleep(INTERVAL).await;
        rayon::spawn_broadcast(|_| mi_collect(true));
        mi_collect(true);
    }
}
