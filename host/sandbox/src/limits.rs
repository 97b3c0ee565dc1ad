//! How much memory and time one instance has left.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use usher_pipeline::{ByteSize, PolicyError, Timeout};
use wasmtime::{ResourceLimiter, UpdateDeadline};

use crate::clock::TICK;

/// One cap for all of a store's memories and tables.
pub(crate) struct MemoryCap {
    limit: ByteSize,
    pub used: usize,
}

impl MemoryCap {
    pub fn new(limit: ByteSize) -> Self {
        Self { limit, used: 0 }
    }

    /// Traps rather than refusing, so that the cause is not lost in the guest's abort.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let used = self.used.saturating_add(bytes);
        if used as u64 > self.limit.0 {
            return Err(PolicyError::Memory(self.limit).into());
        }
        self.used = used;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from).saturating_mul(size_of::<usize>()))
    }
}

/// A call's time. A call that outlasts its first ticks runs on in slices, and
/// queues for each behind the same policy's other slow calls. So a hung policy
/// takes a bounded share of the threads, however many requests it holds.
pub(crate) struct TimeCap {
    timeout: Timeout,
    pub expires: Instant,
    deadline: Instant,
    slices: u32,
    lane: Arc<Semaphore>,
    turn: Option<Arc<Mutex<Option<OwnedSemaphorePermit>>>>,
}

impl TimeCap {
    /// With two, a short call that happens to straddle a tick is not disturbed.
    pub const FIRST_TICKS: u64 = 2;
    /// A call is not blamed for time in which the whole process was paused, as
    /// it is under a CPU quota: it must also have run for this many slices.
    const LEAST_SLICES: u32 = 8;

    pub fn new(timeout: Timeout, deadline: Instant, lane: Arc<Semaphore>) -> Self {
        Self {
            timeout,
            expires: Instant::now() + timeout.0,
            deadline,
            slices: 0,
            lane,
            turn: None,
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
