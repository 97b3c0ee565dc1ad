//! Keeps lookups from flooding the API server.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use usher_contract::Unknown;

use crate::keyed::Keyed;

/// Fifty requests a second, after a burst of a hundred.
const INTERVAL: Duration = Duration::from_millis(20);
const BURST: Duration = Duration::from_secs(2);

pub(crate) struct RateLimit {
    /// When the requests let through so far would end at the steady rate.
    busy_until: Mutex<Instant>,
    namespaces: Keyed<String, ()>,
}

impl RateLimit {
    pub(crate) fn new(now: Instant) -> Self {
        let busy_until = Mutex::new(now);
        Self {
            busy_until,
            namespaces: Keyed::default(),
        }
    }

    /// Waits until a request may be sent. A namespace has one place in the queue at a
    /// time, so however much it asks for, it delays each of the others by one request.
    pub(crate) async fn wait(&self, namespace: &str, deadline: Instant) -> Result<(), Unknown> {
        let place =
            tokio::time::timeout_at(deadline.into(), self.namespaces.lock(namespace.to_owned()));
        let _place = place.await.map_err(|_| Unknown::TimedOut)?;
        let wait = self
            .book(Instant::now(), deadline)
            .ok_or(Unknown::TimedOut)?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// Reserves a place for one request, and says how long to wait for it. A place after
    /// the deadline is not reserved, so refused requests do not delay later ones.
    fn book(&self, now: Instant, deadline: Instant) -> Option<Duration> {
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

    #[tokio::test]
    async fn a_busy_namespace_does_not_use_up_the_turns_of_another() {
        let (now, limit) = (Instant::now(), RateLimit::new(Instant::now()));
        let deadline = now + Duration::from_secs(2);
        let busy = futures::future::join_all((0..1000).map(|_| limit.wait("busy", deadline)));
        let (busy, quiet) = tokio::join!(busy, async {
            tokio::time::sleep(5 * INTERVAL).await;
            limit.wait("quiet", deadline).await
        });
        assert!(busy.contains(&Err(Unknown::TimedOut)));
        assert_eq!(quiet, Ok(()));
    }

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
