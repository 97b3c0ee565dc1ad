//! A lock for each key, which exists while someone holds or awaits it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{Mutex as Lock, OwnedMutexGuard};

pub(crate) struct Keyed<K, T>(Mutex<HashMap<K, Weak<Lock<T>>>>);

impl<K, T> Default for Keyed<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T: Default> Keyed<K, T> {
    /// Callers get it in the order that they asked.
    pub async fn lock(&self, key: K) -> OwnedMutexGuard<T> {
        let lock = {
            let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            locks.retain(|_, it| it.strong_count() > 0);
            let known = locks.entry(key).or_default();
            let lock = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }
}
