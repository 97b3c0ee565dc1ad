//! Waiting for a condition.

use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// The bound on every wait. It is only ever reached by a failing test, so it is
/// long enough for a heavily loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `condition` holds. `what` completes "timed out waiting for".
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    eventually_ok(what, || condition().then_some(()).ok_or("still false"));
}

/// Polls until `attempt` gives a value. A timeout shows the last error.
#[track_caller]
pub fn eventually_ok<T, E: Display>(what: &str, attempt: impl FnMut() -> Result<T, E>) -> T {
    poll(PATIENCE, what, attempt)
}

#[track_caller]
pub(crate) fn poll<T, E: Display>(
    patience: Duration,
    what: &str,
    mut attempt: impl FnMut() -> Result<T, E>,
) -> T {
    let deadline = Instant::now() + patience;
    let mut pause = Duration::from_millis(2);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) if Instant::now() > deadline => {
                panic!("timed out waiting for {what}: {error}")
            }
            Err(_) => sleep(pause),
        }
        pause = (pause * 3 / 2).min(Duration::from_millis(200));
    }
}
