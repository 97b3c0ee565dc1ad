//! Native code that was made when Usher was built, so that a first run compiles nothing.
//!
//! It asks nothing special of the processor. Where wasmtime refuses it all the
//! same, as when address space is capped, the module is compiled as any other.

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec;
use usher_pipeline::ByteSize;

use crate::artifact::Artifact;
use crate::cache::{Cache, Key};
use crate::component::{Surface, wrap};
use crate::error::one_line;
use crate::load::{INSTRUMENTED, SNAPSHOT};
use crate::session::Session;
use crate::snapshot::Instrumented;
use crate::split::split;
use crate::{LoadError, Module, Sandbox};

/// Each entry is the identity of its source, and the code, compressed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Precompiled(&'static [&'static [u8]]);

#[allow(unsafe_code, reason = "wasmtime cannot check native code")]
impl Precompiled {
    /// # Safety
    ///
    /// Each entry must be one that [`Sandbox::precompile`] returned, unchanged.
    pub const unsafe fn new(entries: &'static [&'static [u8]]) -> Self {
        Self(entries)
    }

    pub(crate) fn get(self, cache: &Cache, key: &Key) -> Option<Artifact> {
        let mut entries = self.0.iter().filter_map(|it| it.split_first_chunk());
        let (_, code) = entries.find(|(identity, _)| cache.key_of(identity) == *key)?;
        // SAFETY: by the contract of `new`, these are an artifact's bytes.
        Some(unsafe { Artifact::from_bytes(decompress_to_vec(code).ok()?) })
    }
}

impl Sandbox {
    /// The code that loading a module needs, whatever its settings, for any processor of the `target` triple.
    pub fn precompile(&self, module: &Module, target: &str) -> Result<[Vec<u8>; 2], LoadError> {
        let (cache, digest) = (&self.0.cache, module.digest().as_bytes());
        let keys = [0, 1].map(|at| cache.key(&[b"precompiled", digest, &[at]]));
        if let [Some(first), Some(second)] = keys.map(|key| cache.note(&key)) {
            return Ok([first, second]);
        }
        let invalid = |error| LoadError::Invalid(one_line(error));
        let mut compiler = self.0.compiler.clone();
        compiler.target(target).map_err(invalid)?;

        let component = wrap(module.bytes())?;
        let instrumented = Instrumented::new(&component).map_err(invalid)?;
        let first = Artifact::compile(&compiler, &instrumented.bytes).map_err(invalid)?;
        let code = self
            .0
            .in_use
            .get_or_try(keys[0], || first.load(&self.0.engine))
            .map_err(invalid)?;
        let linked = self.link(&code, &[], &Surface::check(module.bytes())?)?;
        // Settings change a snapshot's memory, and not its code.
        let snapshot = Session::start(self, &linked, ByteSize(1 << 30))?.capture(&instrumented)?;
        let shared = split(&snapshot, &component).map_err(invalid)?.code;
        let second = Artifact::compile(&compiler, &shared).map_err(invalid)?;

        let entries = [
            ([INSTRUMENTED, digest], first),
            ([SNAPSHOT, &shared], second),
        ]
        .map(|(source, code)| {
            [
                &Cache::identity(&source)[..],
                &compress_to_vec(code.bytes(), 6),
            ]
            .concat()
        });
        keys.iter()
            .zip(&entries)
            .for_each(|(key, entry)| cache.keep_note(key, entry));
        Ok(entries)
    }
}
