//! A metric whose series can be removed by their labels.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use prometheus_client::metrics::family::Family;

/// A [`Family`] cannot list its series, so this keeps their labels beside it.
pub(crate) struct Series<Labels, M> {
    family: Family<Labels, M>,
    labels: Mutex<Vec<Labels>>,
}

impl<Labels: Clone + Eq + Hash, M> Series<Labels, M> {
    pub(crate) fn new(family: Family<Labels, M>) -> Self {
        let labels = Mutex::default();
        Self { family, labels }
    }

    pub(crate) fn update<T>(&self, labels: Labels, update: impl FnOnce(&M) -> T) -> T {
        if let Some(metric) = self.family.get(&labels) {
            return update(&metric);
        }
        let mut known = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = update(&self.family.get_or_create(&labels));
        known.push(labels);
        outcome
    }

    pub(crate) fn retain(&self, keep: impl Fn(&Labels) -> bool) {
        let mut known = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        for labels in known.extract_if(.., |labels| !keep(labels)) {
            self.family.remove(&labels);
        }
    }
}
