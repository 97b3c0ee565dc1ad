//! What the work in flight may use between it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A limited amount, of requests or of bytes. A claim that does not fit fails at once.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
}

/// Part of a budget, given back on drop.
pub struct Claim {
    budget: Arc<Budget>,
    amount: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        let used = AtomicUsize::new(0);
        Arc::new(Self { limit, used })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// An empty claim, to be raised later.
    pub fn claim(self: &Arc<Self>) -> Claim {
        let budget = Arc::clone(self);
        Claim { budget, amount: 0 }
    }
}

impl Claim {
    /// Raises the claim to `amount`, if that much is free.
    pub fn raise(&mut self, amount: usize) -> bool {
        self.raise_within(amount, self.budget.limit)
    }

    /// The same, if all claims together then stay within a lower `limit`.
    pub fn raise_within(&mut self, amount: usize, limit: usize) -> bool {
        let (more, used) = (amount.saturating_sub(self.amount), &self.budget.used);
        let add = |used: usize| used.checked_add(more).filter(|sum| *sum <= limit);
        let granted = used.fetch_update(Relaxed, Relaxed, add).is_ok();
        if granted {
            self.amount += more;
        }
        granted
    }

    /// Accounts for what is held already, whether or not it fits.
    pub fn settle(&mut self, amount: usize) {
        // Wrapping makes this a subtraction when the claim shrinks.
        (self.budget.used).fetch_add(amount.wrapping_sub(self.amount), Relaxed);
        self.amount = amount;
    }

    pub fn limit(&self) -> usize {
        self.budget.limit
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.settle(0);
    }
}
