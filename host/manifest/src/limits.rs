//! What the reader refuses, so that time and memory stay linear in the input.

/// The size of one file or stream.
pub const MAX_BYTES: usize = 64 << 20;

/// How many maps and lists may lie inside one another.
pub const MAX_DEPTH: usize = 100;

/// What one value is taken to cost in memory, beside its text.
pub(crate) const NODE_BYTES: usize = 64;

/// The memory that anchors and aliases may copy in a text of this length.
pub(crate) fn copy_budget(text_bytes: usize) -> usize {
    (32 << 20) + 16 * text_bytes
}

/// kubectl's rule: a document of over 1,000 values may not get more than 99%
/// of them from aliases.
pub(crate) fn is_mostly_aliases(written: usize, aliased: usize) -> bool {
    written + aliased > 1000 && aliased > 99 * written
}

/// How many items the lists of one document may hold, in a text of this length. An item can
/// be two bytes of text, and costs hundreds. No object that a cluster stores comes near this.
pub(crate) fn item_budget(text_bytes: usize) -> usize {
    100_000 + text_bytes / 32
}
