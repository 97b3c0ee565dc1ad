//! A snapshot's memory, as core modules that hold nothing else.
//!
//! A language engine starts with most of a megabyte of tables, and settings change little
//! of it. So its policies share that memory, and each instance gets its policy's changes on top.

use wasm_encoder::{
    ConstExpr, DataSection, ExportKind, ExportSection, ImportSection, MemorySection, MemoryType,
    Module,
};

/// The names under which code imports the module that holds its memory, and the one that changes it.
pub(crate) const STATE: &str = "usher-state";
pub(crate) const CHANGES: &str = "usher-changes";
pub(crate) const MEMORY: &str = "memory";

/// With less data than this, sharing saves too little to pay for one more instance in each call.
const LEAST_SHARED: usize = 384 << 10;
/// Changes are copied in for each call, so a policy with more gets a memory of its own.
const MOST_CHANGED: usize = 64 << 10;
/// Memories are compared in blocks of this many bytes.
const BLOCK: usize = 512;

/// What a memory starts with.
pub(crate) struct Contents<'a> {
    pub memory: MemoryType,
    /// Bytes by their address. Everything else is zero.
    pub segments: Vec<(u32, &'a [u8])>,
}

pub(crate) struct State {
    /// Defines and exports the memory.
    pub memory: Vec<u8>,
    /// Imports the memory and writes to it. Whether there is one depends on the module alone.
    pub changes: Option<Vec<u8>>,
}

impl State {
    /// `original` is the module's memory before it ran. Any other would give the same instances.
    pub fn new(snapshot: &Contents<'_>, original: Option<Contents<'_>>) -> Self {
        let is_worth_sharing = |it: &Contents<'_>| {
            size(&it.segments) >= LEAST_SHARED && it.end() as u64 <= snapshot.memory.minimum << 16
        };
        let Some(original) = original.filter(is_worth_sharing) else {
            return Self {
                memory: snapshot.defining(),
                changes: None,
            };
        };
        let length = snapshot.end().max(original.end());
        let after = snapshot.laid_out(length);
        let changed = differences(&original.laid_out(length), &after);
        let shared = Contents {
            memory: snapshot.memory,
            ..original
        };
        let (base, changed) = match size(&changed) <= MOST_CHANGED {
            true => (&shared, &changed[..]),
            false => (snapshot, &[][..]),
        };
        let mut changes = Module::new();
        changes
            .section(ImportSection::new().import(STATE, MEMORY, snapshot.of_any_size()))
            .section(&data(changed));
        Self {
            memory: base.defining(),
            changes: Some(changes.finish()),
        }
    }
}

impl Contents<'_> {
    /// The memory as it is imported. Settings change its size.
    pub fn of_any_size(&self) -> MemoryType {
        MemoryType {
            minimum: 0,
            ..self.memory
        }
    }

    fn end(&self) -> usize {
        let ends = self
            .segments
            .iter()
            .map(|(at, bytes)| *at as usize + bytes.len());
        ends.max().unwrap_or(0)
    }

    fn laid_out(&self, length: usize) -> Vec<u8> {
        let mut memory = vec![0; length];
        for (at, bytes) in &self.segments {
            memory[*at as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        memory
    }

    fn defining(&self) -> Vec<u8> {
        let mut module = Module::new();
        module
            .section(MemorySection::new().memory(self.memory))
            .section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0))
            .section(&data(&self.segments));
        module.finish()
    }
}

fn size(segments: &[(u32, &[u8])]) -> usize {
    segments.iter().map(|(_, bytes)| bytes.len()).sum()
}

fn data(segments: &[(u32, &[u8])]) -> DataSection {
    let mut section = DataSection::new();
    for (at, bytes) in segments {
        section.active(
            0,
            &ConstExpr::i32_const(at.cast_signed()),
            bytes.iter().copied(),
        );
    }
    section
}

/// The runs of blocks in which `after` differs.
fn differences<'a>(before: &[u8], after: &'a [u8]) -> Vec<(u32, &'a [u8])> {
    let blocks = before.chunks(BLOCK).zip(after.chunks(BLOCK));
    let differs = Vec::from_iter(blocks.map(|(old, new)| old != new));
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in differs.chunk_by(bool::eq) {
        let end = (start + run.len() * BLOCK).min(after.len());
        if run[0] {
            runs.push((start as u32, &after[start..end]));
        }
        start = end;
    }
    runs
}
