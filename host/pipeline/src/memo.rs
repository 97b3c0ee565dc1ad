//! Remembers slow answers for a while.

use std::hash::Hash;
use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use lru::LruCache;

/// An answer, and when it stops being true enough.
pub type Expiring<V> = BoxFuture<'static, (V, Instant)>;

/// A bounded cache in which those who ask the same thing at once share one answer.
pub struct Memo<K, V>(Mutex<LruCache<K, Shared<Expiring<V>>>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new(capacity: NonZero<usize>) -> Self {
        Self(Mutex::new(LruCache::new(capacity)))
    }

    /// `start` is called if there is no answer, in hand or on its way. The work that
    /// it starts must go on whether or not anyone waits for it.
    pub fn get<F: FnOnce() -> Expiring<V>>(
        &self,
        key: K,
        start: F,
    ) -> impl Future<Output = V> + use<K, V, F> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_current = |it: &&Shared<Expiring<V>>| {
            (*it)
                .clone()
                .now_or_never()
                .is_none_or(|(_, until)| Instant::now() < until)
        };
        let answer = all
            .get(&key)
            .filter(is_current)
            .cloned()
            .unwrap_or_else(|| {
                let started = start().shared();
                all.put(key, started.clone());
                started
            });
        answer.map(|(value, _)| value)
    }
}
