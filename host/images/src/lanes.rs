//! A few threads and a short queue for each registry, so that a slow one delays only its own images.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::channel::oneshot;
use tokio::time::timeout_at;

const MAX_REGISTRIES: usize = 32;
const MAX_THREADS: usize = 8;
const MAX_QUEUED: usize = 512;
/// A registry that has answered nothing for this long may keep only so many images waiting.
const STALLED_AFTER: Duration = Duration::from_secs(1);
const MAX_WAITING_IF_STALLED: usize = 32;

type Job = Box<dyn FnOnce() + Send>;

struct Lane {
    queue: VecDeque<Job>,
    threads: usize,
    waiting: usize,
    last_answer: Instant,
}

/// Those of the registries that have work.
#[derive(Default)]
pub struct Lanes(Mutex<HashMap<String, Lane>>);

/// Counts a waiter until it is dropped.
struct Waiter<'a>(&'a Lanes, &'a str);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if let Some(lane) = self.0.lock().get_mut(self.1) {
            lane.waiting = lane.waiting.saturating_sub(1);
        }
    }
}

fn busy(host: &str) -> String {
    format!("{host} is slow, and too many requests are waiting for it")
}

impl Lanes {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Lane>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts blocking work, which goes on whether or not anyone waits for it.
    pub fn run<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &'static self,
        host: &str,
        work: F,
    ) -> impl Future<Output = Result<T, String>> + use<T, F> {
        let (sender, result) = oneshot::channel();
        let (mut lanes, host) = (self.lock(), host.to_owned());
        if lanes.get(&host).map_or(lanes.len() < MAX_REGISTRIES, |it| {
            it.queue.len() < MAX_QUEUED
        }) {
            let idle = || Lane {
                queue: VecDeque::new(),
                threads: 0,
                waiting: 0,
                last_answer: Instant::now(),
            };
            let (lane, own) = (lanes.entry(host.clone()).or_insert_with(idle), host.clone());
            lane.queue
                .push_back(Box::new(move || drop(sender.send(work()))));
            if lane.threads < MAX_THREADS
                && std::thread::Builder::new()
                    .spawn(move || self.drain(&own))
                    .is_ok()
            {
                lane.threads += 1;
            }
        }
        result.map(move |it| it.map_err(|_| busy(&host)))
    }

    fn drain(&self, host: &str) {
        let mut has_answered = false;
        while let Some(job) = self.next_job(host, has_answered) {
            job();
            has_answered = true;
        }
    }

    fn next_job(&self, host: &str, has_answered: bool) -> Option<Job> {
        let mut lanes = self.lock();
        let lane = lanes.get_mut(host)?;
        if has_answered {
            lane.last_answer = Instant::now();
        }
        let job = lane.queue.pop_front();
        lane.threads -= usize::from(job.is_none());
        if lane.threads == 0 {
            lanes.remove(host);
        }
        job
    }

    /// Waits for a registry's answer. An error is why there is none.
    pub async fn wait<T>(
        &self,
        host: &str,
        answer: impl Future<Output = T>,
        deadline: Instant,
    ) -> Result<T, String> {
        let mut answer = std::pin::pin!(answer);
        if let Some(known) = answer.as_mut().now_or_never() {
            return Ok(known);
        }
        if let Some(lane) = self.lock().get_mut(host) {
            if lane.waiting >= MAX_WAITING_IF_STALLED && lane.last_answer.elapsed() > STALLED_AFTER
            {
                return Err(busy(host));
            }
            lane.waiting += 1;
        }
        let _waiter = Waiter(self, host);
        timeout_at(deadline.into(), answer).await.map_err(|_| {
            format!("{host} timed out: it did not answer before the request's deadline")
        })
    }
}
