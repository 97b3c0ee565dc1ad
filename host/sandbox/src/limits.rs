//! How much memory and time one instance has left.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use usher_pipeline::{ByteSize, PolicyError, Timeout};
use wasmtime::{ResourceLimiter, UpdateDeadline};

use crate::clock::TICK;
use crate::cpu::thread_cpu_time;

/// One cap for all of a store's memories and tables.
pub(crate) struct MemoryCap {
    limit: ByteSize,
    pub used: usize,
    /// What this instance has added to the memory that it started with.
    grown: u64,
    /// What all of the policy's instances have added together. Without a bound on it, a
    /// burst of requests to a greedy policy would get the process killed.
    grown_together: Arc<AtomicU64>,
}

impl MemoryCap {
    /// How many instances of a policy can be at its limit at once.
    const AT_LIMIT: u64 = 2;

    pub fn new(limit: ByteSize, grown_together: Arc<AtomicU64>) -> Self {
        Self {
            limit,
            used: 0,
            grown: 0,
            grown_together,
        }
    }

    /// Traps rather than refusing, so that the cause is not lost in the guest's abort.
    fn grow(&mut self, from: usize, to: usize, unit: usize) -> wasmtime::Result<bool> {
        let bytes = to.saturating_sub(from).saturating_mul(unit);
        if self.used.saturating_add(bytes) as u64 > self.limit.0 {
            return Err(PolicyError::Memory(self.limit).into());
        }
        self.used += bytes;
        let growth = if from == 0 { 0 } else { bytes as u64 };
        self.grown += growth;
        let together = self.grown_together.fetch_add(growth, Relaxed) + growth;
        if growth > 0 && together > Self::AT_LIMIT * self.limit.0 {
            return Err(PolicyError::SharedMemory(self.limit).into());
        }
        Ok(true)
    }
}

impl Drop for MemoryCap {
    fn drop(&mut self) {
        self.grown_together.fetch_sub(self.grown, Relaxed);
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, 1)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, size_of::<usize>())
    }
}

/// A call's time. A call that outlasts its first ticks runs on in slices, and
/// queues for each behind the same policy's other slow calls. So a hung policy
/// takes a bounded share of the threads, however many requests it holds.
pub(crate) struct TimeCap {
    timeout: Timeout,
    pub expires: Instant,
    deadline: Instant,
    /// If set, the call is limited by its thread's processor time, and this is where that ends.
    cpu_expires: Option<Duration>,
    slices: u32,
    lane: Arc<Semaphore>,
    turn: Option<Arc<Mutex<Option<OwnedSemaphorePermit>>>>,
}

impl TimeCap {
    /// The ticks before a call counts as slow. Two, since a short call may straddle one.
    pub const FIRST_TICKS: u64 = 2;
    /// A call is not blamed for time in which the whole process was paused, as
    /// it is under a CPU quota: it must also have run for this many slices.
    const LEAST_SLICES: u32 = 8;

    pub fn new(timeout: Timeout, deadline: Instant, lane: Arc<Semaphore>) -> Self {
        Self {
            timeout,
            expires: Instant::now() + timeout.0,
            deadline,
            cpu_expires: None,
            slices: 0,
            lane,
            turn: None,
        }
    }

    /// For a call that stays on this thread and that no request waits for. A
    /// starved machine makes it slow, but cannot make it fail.
    pub fn of_cpu(timeout: Timeout) -> Self {
        Self {
            cpu_expires: Some(thread_cpu_time() + timeout.0),
            ..Self::new(timeout, Instant::now(), Arc::new(Semaphore::new(1)))
        }
    }

    pub fn restart(&mut self, timeout: Timeout) {
        (self.timeout, self.expires, self.slices) = (timeout, Instant::now() + timeout.0, 0);
    }

    pub fn give_up_turn(&mut self) {
        self.turn = None;
    }

    pub fn extend(&mut self, by: Duration) {
        self.expires += by;
    }

    pub fn next_slice(&mut self) -> wasmtime::Result<UpdateDeadline> {
        if let Some(expires) = self.cpu_expires {
            return match thread_cpu_time() < expires {
                true => Ok(UpdateDeadline::Continue(1)),
                false => Err(PolicyError::Timeout(self.timeout).into()),
            };
        }
        let now = Instant::now();
        self.slices += 1;
        let has_run = self.slices >= Self::LEAST_SLICES || TICK * self.slices >= self.timeout.0;
        if now >= self.expires && has_run {
            return Err(PolicyError::Timeout(self.timeout).into());
        }
        if now >= self.deadline {
            return Err(PolicyError::Deadline.into());
        }
        let turn = Arc::clone(self.turn.insert(Arc::default()));
        let lane = Arc::clone(&self.lane);
        let wait = async move {
            tokio::task::yield_now().await;
            let permit = lane.acquire_owned().await.ok();
            *turn.lock().unwrap_or_else(PoisonError::into_inner) = permit;
        };
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(wait)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policys_instances_share_twice_its_limit_until_they_end() {
        let (limit, together) = (ByteSize(100), Arc::default());
        let grown = || {
            let mut cap = MemoryCap::new(limit, Arc::clone(&together));
            cap.memory_growing(0, 10, None).unwrap();
            cap.memory_growing(10, 100, None).map(|_| cap)
        };
        let (first, _second) = (grown().unwrap(), grown().unwrap());
        let refusal = grown().err().unwrap();
        assert_eq!(
            refusal.downcast_ref(),
            Some(&PolicyError::SharedMemory(limit))
        );
        drop(first);
        assert!(grown().is_ok());
    }
}
