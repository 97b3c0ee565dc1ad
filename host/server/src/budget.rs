//! What a review costs in memory.

use usher_contract::Phase;
use usher_pipeline::Claim;

use crate::rejection::Rejection;

/// A request's task, headers and bookkeeping.
pub(crate) const REQUEST_OVERHEAD: usize = 8 << 10;
/// A parsed member: its key, its value and its place in the map's table.
const MEMBER: usize = 128;
/// The room for members that a map or a list starts with.
const CONTAINER: usize = 384;
const SMALL_BODY: usize = 32 << 10;

pub(crate) trait MemoryClaim {
    /// Raises the claim, or says why the request cannot go on.
    fn need(&mut self, bytes: usize) -> Result<(), Rejection>;

    /// Claims what judging this body will take, and returns the amount.
    fn need_to_judge(&mut self, body: &[u8], phase: Phase) -> Result<usize, Rejection>;
}

impl MemoryClaim for Claim {
    fn need(&mut self, bytes: usize) -> Result<(), Rejection> {
        match self.raise(bytes) {
            true => Ok(()),
            false if bytes > self.limit() => Err(Rejection::TooCostly),
            false => Err(Rejection::OutOfBytes),
        }
    }

    fn need_to_judge(&mut self, body: &[u8], phase: Phase) -> Result<usize, Rejection> {
        let tree = parsed_size(body);
        // Judging copies the object: each mutator edits its own copy, and each guest is sent text.
        let copies = if phase == Phase::Mutate { 3 } else { 1 };
        let most = REQUEST_OVERHEAD + 2 * body.len() + copies * tree;
        // The estimate is capped, so that an object that fits once parsed can still be judged.
        let bytes = most.min(self.limit() / 4 * 3).max(body.len() + tree);
        self.need(bytes).map(|()| bytes)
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
