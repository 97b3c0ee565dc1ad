//! How long a call has run, and when it has to make way for others.
//!
//! Only its own running time counts. A call that outlasts its first ticks is slow: it needs
//! one of its policy's few seats, and runs on in slices, by turns with all other slow calls.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use usher_pipeline::{PolicyError, Timeout};
use wasmtime::UpdateDeadline;

use crate::clock::TICK;
use crate::cpu::thread_cpu_time;
use crate::memory::Deferred;

/// Where a policy's slow calls queue.
pub(crate) struct Queues {
    /// How many of them may hold an instance.
    pub seats: Arc<Semaphore>,
    pub lane: Arc<Semaphore>,
}

/// When a call last began to run.
#[derive(Clone, Copy)]
struct Resumed {
    at: Instant,
    /// Not read for the first slice, since that takes a system call and most calls have no second.
    cpu: Option<(ThreadId, Duration)>,
}

impl Resumed {
    fn now(reads_cpu: bool) -> Self {
        let cpu = reads_cpu.then(|| (thread::current().id(), thread_cpu_time()));
        Self {
            at: Instant::now(),
            cpu,
        }
    }

    fn running_time(self) -> Duration {
        match self.cpu {
            Some((thread, start)) if thread == thread::current().id() => {
                thread_cpu_time().saturating_sub(start)
            }
            _ => self.at.elapsed().min(TICK * TimeCap::FIRST_TICKS as u32),
        }
    }
}

/// A call's turn in the lane, once it has come.
type Turn = Arc<Mutex<Option<(Option<OwnedSemaphorePermit>, Resumed)>>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells a call that is waiting or working from one that sleeps in WASI.
#[derive(Default)]
pub(crate) struct Activity {
    has_run: AtomicBool,
    is_waiting: AtomicBool,
}

impl Activity {
    /// Whether it has done nothing since this was last asked.
    pub fn is_asleep(&self) -> bool {
        !self.has_run.swap(false, Relaxed) && !self.is_waiting.load(Relaxed)
    }

    fn set_waiting(&self, is_waiting: bool) {
        self.has_run.store(true, Relaxed);
        self.is_waiting.store(is_waiting, Relaxed);
    }
}

pub(crate) struct TimeCap {
    timeout: Timeout,
    used: Duration,
    resumed: Resumed,
    /// None for a call that no request waits for, and that stays on its thread.
    request: Option<(Instant, Arc<Queues>)>,
    pub seat: Option<OwnedSemaphorePermit>,
    pub activity: Option<Arc<Activity>>,
    turn: Option<Turn>,
}

impl TimeCap {
    /// The ticks before a call counts as slow. Two, since a short call may straddle one.
    pub const FIRST_TICKS: u64 = 2;

    pub fn new(timeout: Timeout, request: Option<(Instant, Arc<Queues>)>) -> Self {
        let resumed = Resumed::now(request.is_none());
        Self {
            timeout,
            used: Duration::ZERO,
            resumed,
            request,
            seat: None,
            activity: None,
            turn: None,
        }
    }

    /// Starts it with a turn in the lane.
    pub fn take_turn(&mut self, permit: OwnedSemaphorePermit) {
        self.turn = Some(Arc::new(Mutex::new(Some((
            Some(permit),
            Resumed::now(true),
        )))));
    }

    pub fn restart(&mut self, timeout: Timeout) {
        (self.timeout, self.used) = (timeout, Duration::ZERO);
    }

    /// Counts the time so far, and gives up the turn.
    pub fn pause(&mut self) {
        let turn = self.turn.take().and_then(|it| lock(&it).take());
        self.used += turn.map_or(self.resumed, |it| it.1).running_time();
        self.activity.iter().for_each(|it| it.set_waiting(true));
    }

    pub fn resume(&mut self) {
        self.resumed = Resumed::now(self.resumed.cpu.is_some() || self.seat.is_some());
        self.activity.iter().for_each(|it| it.set_waiting(false));
    }

    pub fn next_slice(&mut self) -> wasmtime::Result<UpdateDeadline> {
        self.pause();
        if self.used >= self.timeout.0 {
            return Err(PolicyError::Timeout(self.timeout).into());
        }
        if self
            .request
            .as_ref()
            .is_some_and(|it| Instant::now() >= it.0)
        {
            return Err(PolicyError::Deadline.into());
        }
        // The ticks may have passed while it waited for a lookup.
        let Some((_, queues)) = self.request.as_ref().filter(|_| self.used >= TICK) else {
            self.resume();
            return Ok(UpdateDeadline::Continue(1));
        };
        if self.seat.is_none() {
            self.seat = Some(
                Arc::clone(&queues.seats)
                    .try_acquire_owned()
                    .map_err(|_| Deferred::ForSeat)?,
            );
        }
        let (lane, activity) = (Arc::clone(&queues.lane), self.activity.clone());
        let turn = Arc::clone(self.turn.insert(Arc::default()));
        let wait = async move {
            tokio::task::yield_now().await;
            let permit = lane.acquire_owned().await.ok();
            *lock(&turn) = Some((permit, Resumed::now(true)));
            activity.iter().for_each(|it| it.set_waiting(false));
        };
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(wait)))
    }
}
