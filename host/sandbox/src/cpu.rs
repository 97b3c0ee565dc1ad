//! Processor time. Unlike the clock, it stands still while a busy node keeps Usher waiting.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// How long this process has run, on all of its threads together.
pub fn process_cpu_time() -> Duration {
    read(ClockId::ProcessCPUTime)
}

pub(crate) fn thread_cpu_time() -> Duration {
    read(ClockId::ThreadCPUTime)
}

fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
