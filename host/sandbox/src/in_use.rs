//! Makes each thing once, for all the loads that want it at the same time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::cache::Key;

/// Locked while it is filled, so that a second load waits and does not do the work too.
type Slot<T> = Mutex<Option<T>>;

/// A value that others can get for as long as this is held.
pub(crate) struct Held<T> {
    pub value: T,
    pub key: Key,
    _slot: Arc<Slot<T>>,
}

pub(crate) struct InUse<T>(Mutex<HashMap<Key, Weak<Slot<T>>>>);

impl<T: Clone> InUse<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_try<E>(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Held<T>, E> {
        let slot = self.slot(key);
        let mut held = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let value = held.clone().map_or_else(make, Ok)?;
        *held = Some(value.clone());
        drop(held);
        Ok(Held {
            value,
            key,
            _slot: slot,
        })
    }

    fn slot(&self, key: Key) -> Arc<Slot<T>> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|_, slot| slot.strong_count() > 0);
        slots.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::default();
            slots.insert(key, Arc::downgrade(&slot));
            slot
        })
    }
}
