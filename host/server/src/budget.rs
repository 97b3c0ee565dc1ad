//! What requests in flight may use, and what a review costs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use usher_contract::Phase;

use crate::rejection::Rejection;

/// A request's task, headers and bookkeeping.
pub(crate) const REQUEST_OVERHEAD: usize = 8 << 10;
/// A parsed member: its key, its value and its place in the map's table.
const MEMBER: usize = 128;
/// The room for members that a map or a list starts with.
const CONTAINER: usize = 384;
const SMALL_BODY: usize = 32 << 10;

/// A limited amount, of requests or of bytes. A claim that does not fit fails at once.
pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
}

/// Part of a budget, given back on drop.
pub(crate) struct Claim {
    budget: Arc<Budget>,
    amount: usize,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        let used = AtomicUsize::new(0);
        Arc::new(Self { limit, used })
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// An empty claim, to be raised later.
    pub(crate) fn claim(self: &Arc<Self>) -> Claim {
        let budget = Arc::clone(self);
        Claim { budget, amount: 0 }
    }
}

impl Claim {
    /// Raises the claim to `amount`, if that much is free.
    pub(crate) fn raise(&mut self, amount: usize) -> bool {
        let (more, Budget { limit, used }) = (amount.saturating_sub(self.amount), &*self.budget);
        let add = |used: usize| used.checked_add(more).filter(|sum| sum <= limit);
        let granted = used.fetch_update(Relaxed, Relaxed, add).is_ok();
        if granted {
            self.amount += more;
        }
        granted
    }

    /// Raises a claim to memory, or says why the request cannot go on.
    pub(crate) fn need(&mut self, bytes: usize) -> Result<(), Rejection> {
        match self.raise(bytes) {
            true => Ok(()),
            false if bytes > self.budget.limit => Err(Rejection::TooCostly),
            false => Err(Rejection::OutOfBytes),
        }
    }

    /// Accounts for what is held already, whether or not it fits.
    pub(crate) fn settle(&mut self, amount: usize) {
        // Wrapping makes this a subtraction when the claim shrinks.
        (self.budget.used).fetch_add(amount.wrapping_sub(self.amount), Relaxed);
        self.amount = amount;
    }

    /// Claims what judging this body will take, and returns the amount.
    pub(crate) fn need_to_judge(&mut self, body: &[u8], phase: Phase) -> Result<usize, Rejection> {
        let tree = parsed_size(body);
        // Judging copies the object: each mutator edits its own copy, and each guest is sent text.
        let copies = if phase == Phase::Mutate { 3 } else { 1 };
        let most = REQUEST_OVERHEAD + 2 * body.len() + copies * tree;
        // The estimate is capped, so that an object that fits once parsed can still be judged.
        let bytes = most.min(self.budget.limit / 4 * 3).max(body.len() + tree);
        self.need(bytes).map(|()| bytes)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.settle(0);
    }
}

/// Roughly what JSON takes once parsed: its own size if it is one long string,
/// and sixty times that if it is all `0,0,0`. So no fixed factor would do.
fn parsed_size(json: &[u8]) -> usize {
    // Counting inside strings too overstates a small body a little, and is far quicker.
    if json.len() <= SMALL_BODY {
        let count = |wanted: fn(u8) -> bool| -> usize {
            let in_chunk =
                |chunk: &[u8]| chunk.iter().map(|byte| u8::from(wanted(*byte))).sum::<u8>();
            json.chunks(128)
                .map(|chunk| usize::from(in_chunk(chunk)))
                .sum()
        };
        let containers = count(|byte| matches!(byte, b'{' | b'['));
        return json.len() + MEMBER * count(|byte| byte == b',') + CONTAINER * containers;
    }
    let (mut size, mut bytes) = (json.len(), json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b',' => size += MEMBER,
            b'{' | b'[' if !matches!(bytes.as_slice(), [b'}' | b']', ..]) => size += CONTAINER,
            b'"' => {
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                    bytes.next();
                }
            }
            _ => {}
        }
    }
    size
}
