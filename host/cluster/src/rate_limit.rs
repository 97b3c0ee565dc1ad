//! Keeps lookups from flooding the API server.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Fifty requests a second, after a burst of a hundred.
const INTERVAL: Duration = Duration::from_millis(20);
const BURST: Duration = Duration::from_secs(2);

pub(crate) struct RateLimit {
    /// When the requests let through so far would end at the steady rate.
    busy_until: Mutex<Instant>,
}

impl RateLimit {
    pub(crate) fn new(now: Instant) -> Self {
        let busy_until = Mutex::new(now);
        Self { busy_until }
    }

    /// Reserves a place for one request, and says how long to wait for it. A place after
    /// the deadline is not reserved, so refused requests do not delay later ones.
    pub(crate) fn book(&self, now: Instant, deadline: Instant) -> Option<Duration> {
        let mut busy_until = self
            .busy_until
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let end = now.max(*busy_until) + INTERVAL;
        let wait = end.saturating_duration_since(now + BURST);
        (now + wait < deadline).then(|| {
            *busy_until = end;
            wait
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_then_turns_are_spaced_until_the_deadline() {
        let now = Instant::now();
        let limit = RateLimit::new(now);
        let deadline = now + Duration::from_millis(50);
        let waits: Vec<_> = (0..1000)
            .filter_map(|_| limit.book(now, deadline))
            .collect();
        assert_eq!(waits[..100], [Duration::ZERO; 100]);
        assert_eq!(waits[100..], [INTERVAL, 2 * INTERVAL]);
        let later = now + 3 * INTERVAL;
        assert_eq!(limit.book(later, later + INTERVAL), Some(Duration::ZERO));
    }
}
