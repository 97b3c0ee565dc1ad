//! How many policies compile at once, and when to stop waiting for one.
//!
//! Both go by processor time. On a starved node every load is slow, and none is at fault.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::sleep;
use usher_sandbox::process_cpu_time;

/// How long a load may go on before it counts as failed, so that it keeps no replica out.
pub(crate) const OVERDUE_AFTER: Duration = Duration::from_secs(120);
/// A load that takes longer goes on, but lets another start beside it.
const TURN: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(200);

pub(crate) struct Pace {
    cores: usize,
    turns: Semaphore,
    ended: AtomicUsize,
    cpu_time: fn() -> Duration,
}

impl Default for Pace {
    fn default() -> Self {
        let cores = usher_loader::loads_at_once();
        Self {
            cores,
            turns: Semaphore::new(cores),
            ended: AtomicUsize::new(0),
            cpu_time: process_cpu_time,
        }
    }
}

impl Pace {
    /// Runs a load once a core is free for it.
    pub async fn in_turn<T>(&self, load: impl Future<Output = T>) -> T {
        let (mut load, turn) = (pin!(load), self.turns.acquire().await);
        let ends = (self.cpu_time)() + TURN * self.cores.try_into().unwrap_or(1);
        let lapse = async {
            while (self.cpu_time)() < ends {
                sleep(POLL).await;
            }
            drop(turn);
        };
        let result = tokio::select! {
            result = &mut load => result,
            () = lapse => load.await,
        };
        self.ended.fetch_add(1, Relaxed);
        result
    }

    /// Waits until the process has computed for [`OVERDUE_AFTER`] and no load has ended.
    pub async fn stalled(&self) {
        let (mut ended, mut since) = (self.ended.load(Relaxed), (self.cpu_time)());
        while (self.cpu_time)() < since + OVERDUE_AFTER {
            sleep(POLL).await;
            if ended != self.ended.load(Relaxed) {
                (ended, since) = (self.ended.load(Relaxed), (self.cpu_time)());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn loads_stall_only_when_processor_time_passes_and_none_ends() {
        static SECONDS: AtomicU64 = AtomicU64::new(0);
        let pace = Pace {
            cpu_time: || Duration::from_secs(SECONDS.load(Relaxed)),
            ..Pace::default()
        };
        let mut stalled = pin!(pace.stalled());
        for (seconds, ends_a_load, is_stalled) in [
            (0, false, false),
            (119, true, false),
            (238, false, false),
            (239, false, true),
        ] {
            SECONDS.store(seconds, Relaxed);
            if ends_a_load {
                pace.in_turn(async {}).await;
            }
            let outcome = timeout(POLL * 2, &mut stalled).await;
            assert_eq!(outcome.is_ok(), is_stalled, "after {seconds} s");
        }
    }
}
