//! How much memory one instance has left, and all of them together.

use std::sync::Arc;

use tokio::sync::Semaphore;
use usher_pipeline::{Budget, ByteSize, Claim, PolicyError};
use wasmtime::ResourceLimiter;

/// What a call may grow by without asking, so that greedy policies cannot hold up modest ones.
const ALLOWANCE: usize = 2 << 20;
/// About what compiling takes for each byte of WebAssembly.
const COMPILER_BYTES: usize = 40;

/// The memory and threads that all of a sandbox's calls share.
pub(crate) struct Room {
    memory: Arc<Budget>,
    /// One call at a time may grow to its own limit when the budget has no room.
    pub overdraft: Semaphore,
    /// Slow calls take turns on all threads but one, which is left to the quick.
    pub slow_lane: Arc<Semaphore>,
    pub threads: usize,
}

impl Room {
    pub fn new(memory: Arc<Budget>, threads: usize) -> Arc<Self> {
        let slow_lane = Arc::new(Semaphore::new(threads.saturating_sub(1).max(1)));
        Arc::new(Self {
            memory,
            overdraft: Semaphore::new(1),
            slow_lane,
            threads,
        })
    }

    /// Half of the budget is always left to requests.
    fn most(&self) -> usize {
        self.memory.limit() / 2
    }

    /// Compiling cannot be refused, so others make way for it.
    pub fn claim_for_compiling(&self, source_bytes: usize) -> Claim {
        let mut claim = self.memory.claim();
        claim.settle(
            (source_bytes * COMPILER_BYTES).min(self.most().saturating_sub(self.memory.used())),
        );
        claim
    }
}

/// Ends a call that must wait its turn. It holds nothing while it waits, and then starts again.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("it has to wait for its turn")]
pub(crate) enum Deferred {
    ForSeat,
    ForOverdraft,
}

/// One cap for all of a store's memories and tables.
pub(crate) struct MemoryCap {
    limit: ByteSize,
    pub used: usize,
    /// What this instance has added to the memory that it started with.
    grown: usize,
    /// None if only its own limit holds it.
    shared: Option<(Arc<Room>, Claim)>,
}

impl MemoryCap {
    pub fn new(limit: ByteSize, room: Option<&Arc<Room>>) -> Self {
        let shared = room.map(|it| (Arc::clone(it), it.memory.claim()));
        Self {
            limit,
            used: 0,
            grown: 0,
            shared,
        }
    }

    /// Traps rather than refusing, so that the cause is not lost in the guest's abort.
    fn grow(&mut self, from: usize, to: usize, unit: usize) -> wasmtime::Result<bool> {
        let bytes = to.saturating_sub(from).saturating_mul(unit);
        if self.used.saturating_add(bytes) as u64 > self.limit.0 {
            return Err(PolicyError::Memory(self.limit).into());
        }
        self.used += bytes;
        self.grown += if from == 0 { 0 } else { bytes };
        if let Some((room, claim)) = self.shared.as_mut().filter(|_| self.grown > ALLOWANCE)
            && !claim.raise_within(self.grown, room.most())
        {
            return Err(Deferred::ForOverdraft.into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, 1)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, size_of::<usize>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_share_half_of_the_budget_until_they_end() {
        let room = Room::new(Budget::new(40 << 20), 1);
        let grown = |bytes: usize| {
            let mut cap = MemoryCap::new(ByteSize(64 << 20), Some(&room));
            cap.memory_growing(1, 1 + bytes, None).map(|_| cap)
        };
        let first = grown(20 << 20).unwrap();
        assert_eq!(
            grown(3 << 20).err().unwrap().downcast_ref(),
            Some(&Deferred::ForOverdraft)
        );
        assert!(grown(ALLOWANCE).is_ok());
        drop(first);
        assert!(grown(3 << 20).is_ok());
    }
}
