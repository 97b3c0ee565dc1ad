//! Keeps one stuck policy from filling the server with its waiting requests.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// An amount of work in hand.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub requests: usize,
    pub bytes: usize,
}

/// The requests that are inside one policy, or inside any.
#[derive(Debug, Default)]
pub(crate) struct Held {
    requests: AtomicUsize,
    bytes: AtomicUsize,
}

/// What all policies may hold between them. Each may hold as much as is still
/// free: one stuck policy gets half, two a third each, and some always remains.
#[derive(Debug)]
pub struct Capacity {
    limit: Load,
    held: Held,
}

/// One request's weight, and the capacity that it counts against.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    pub capacity: &'a Capacity,
    pub bytes: usize,
}

/// A request's place in a policy, given up on drop.
pub(crate) struct Place<'a> {
    counted: [&'a Held; 2],
    bytes: usize,
}

impl Capacity {
    pub fn new(limit: Load) -> Self {
        let held = Held::default();
        Self { limit, held }
    }
}

impl<'a> Share<'a> {
    /// A place in the policy, unless it is full. An empty policy never is.
    pub(crate) fn enter(self, policy: &'a Held) -> Option<Place<'a>> {
        let Capacity { limit, held } = self.capacity;
        let fits = |own: &AtomicUsize, all: &AtomicUsize, more: usize, limit: usize| {
            own.load(Relaxed) + all.load(Relaxed) + more <= limit
        };
        let has_room = policy.requests.load(Relaxed) == 0
            || (fits(&policy.requests, &held.requests, 1, limit.requests)
                && fits(&policy.bytes, &held.bytes, self.bytes, limit.bytes));
        has_room.then(|| {
            let (counted, bytes) = ([policy, held], self.bytes);
            for held in counted {
                held.requests.fetch_add(1, Relaxed);
                held.bytes.fetch_add(bytes, Relaxed);
            }
            Place { counted, bytes }
        })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        for held in self.counted {
            held.requests.fetch_sub(1, Relaxed);
            held.bytes.fetch_sub(self.bytes, Relaxed);
        }
    }
}
