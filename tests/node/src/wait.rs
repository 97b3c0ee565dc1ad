//! Waiting for an emulated machine, which is some forty times slower than its host.

use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// The bound on every wait and command. Only a failing run reaches it.
pub const PATIENCE: Duration = Duration::from_secs(20 * 60);

/// Each policy's `limits.timeout`. The default, 250 ms, is too short here.
pub const POLICY_TIMEOUT: &str = "5s";

/// Polls until `attempt` gives a value. `what` completes "timed out waiting for".
#[track_caller]
pub fn until<T, E: Display>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) if Instant::now() > deadline => {
                panic!("timed out waiting for {what}: {error}")
            }
            // Polling any faster would take CPU from what is awaited.
            Err(_) => sleep(Duration::from_secs(2)),
        }
    }
}
