//! The waits between attempts at something that keeps failing.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// Exponential backoff with jitter.
#[derive(Clone, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    next: Duration,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        let next = first;
        Self {
            first,
            longest,
            next,
        }
    }

    /// The next wait. Up to half of it is taken off at random, so that replicas
    /// do not retry together.
    pub fn next_delay(&mut self) -> Duration {
        let delay = self.next;
        self.next = self.longest.min(delay * 2);
        let percent = 50 + RandomState::new().hash_one(()) % 51;
        delay * percent as u32 / 100
    }

    /// Starts again from the shortest wait.
    pub fn reset(&mut self) {
        self.next = self.first;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_longest_until_reset() {
        let mut backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(10));
        for _ in 0..2 {
            for full in [2, 4, 8, 10, 10].map(Duration::from_secs) {
                assert!((full / 2..=full).contains(&backoff.next_delay()));
            }
            backoff.reset();
        }
    }
}
