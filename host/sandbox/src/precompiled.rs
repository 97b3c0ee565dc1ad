//! Native code that was made when Usher was built, so that a first run compiles nothing.
//!
//! It asks nothing special of the processor. Where wasmtime refuses it all the
//! same, as when address space is capped, the module is compiled as any other.

use std::collections::BTreeMap;
use std::path::PathBuf;

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec;
use serde_json::Value;
use usher_pipeline::{ByteSize, Limits};

use crate::artifact::Artifact;
use crate::cache::Key;
use crate::component::Surface;
use crate::load::Prepared;
use crate::session::Session;
use crate::{EngineError, LoadError, Module, Options, Sandbox};

type Table = &'static [([u8; 32], &'static [u8])];

/// Entries of the compile cache, built in and compressed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Precompiled {
    code: Table,
    notes: Table,
}

#[allow(unsafe_code, reason = "wasmtime cannot check native code")]
impl Precompiled {
    /// # Safety
    ///
    /// These must be the [`Entries`] of a [`Precompiler`], unchanged.
    pub const unsafe fn new(code: Table, notes: Table) -> Self {
        Self { code, notes }
    }

    pub(crate) fn code(self, key: &Key) -> Option<Artifact> {
        // SAFETY: by the contract of `new`, these are an artifact's bytes.
        unpack(self.code, key).map(|bytes| unsafe { Artifact::from_bytes(bytes) })
    }

    pub(crate) fn note(self, key: &Key) -> Option<Vec<u8>> {
        unpack(self.notes, key)
    }
}

fn unpack(table: Table, key: &Key) -> Option<Vec<u8>> {
    decompress_to_vec(table.iter().find(|(own, _)| *own == key.0)?.1).ok()
}

fn pack(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, 6)
}

#[derive(Default)]
pub struct Entries {
    pub code: BTreeMap<[u8; 32], Vec<u8>>,
    pub notes: BTreeMap<[u8; 32], Vec<u8>>,
}

/// Loads modules as a server would, and collects what that leaves in the compile cache.
pub struct Precompiler {
    sandbox: Sandbox,
    pub entries: Entries,
}

impl Precompiler {
    /// It compiles for any processor of the `target` triple, which this machine must be one of.
    pub fn new(cache_dir: PathBuf, target: &str) -> Result<Self, EngineError> {
        let options = Options {
            cache_dir: Some(cache_dir.join(target)),
            instances: 2,
            snapshot: true,
            precompiled: Precompiled::default(),
        };
        Ok(Self {
            sandbox: Sandbox::compiling_for(Some(target), options)?,
            entries: Entries::default(),
        })
    }

    /// Adds the code that loading a module needs, whatever its settings.
    pub fn add(&mut self, module: &Module) -> Result<(), LoadError> {
        let cache = &self.sandbox.0.cache;
        let key = Key::of(&[b"precompiled", module.digest().as_bytes()]);
        let noted = (cache.note(&key)).and_then(|it| serde_json::from_slice::<[Key; 2]>(&it).ok());
        if noted.is_some_and(|keys| self.add_code(keys).is_ok()) {
            return Ok(());
        }
        let keys = self.compile(module)?;
        let note = serde_json::to_vec(&keys).unwrap_or_default();
        self.sandbox.0.cache.keep_note(&key, &note);
        self.add_code(keys)
    }

    /// Adds the module as it is with these settings and the default limits.
    pub fn add_configured(&mut self, module: &Module, settings: &Value) -> Result<(), LoadError> {
        let limits = Limits::default();
        self.sandbox.load(module, settings, limits)?;
        let key = self.sandbox.note_key(module, &settings.to_string(), limits);
        let note = self.sandbox.0.cache.note(&key).ok_or_else(not_kept)?;
        let prepared: Prepared<Key> = serde_json::from_slice(&note).map_err(|_| not_kept())?;
        self.entries.notes.insert(key.0, pack(&note));
        self.add_code(prepared.memory.into_iter().chain([prepared.code]))
    }

    fn add_code(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<(), LoadError> {
        for key in keys {
            let code = self.sandbox.0.cache.code(&key).ok_or_else(not_kept)?;
            (self.entries.code.entry(key.0)).or_insert_with(|| pack(code.bytes()));
        }
        Ok(())
    }

    fn compile(&self, module: &Module) -> Result<[Key; 2], LoadError> {
        let (sandbox, surface) = (&self.sandbox, Surface::check(module.bytes())?);
        let capturable = (sandbox.capturable(module)?)
            .ok_or_else(|| LoadError::Invalid("no snapshot can be taken of it".to_owned()))?;
        let linked = sandbox.link(&capturable.code, &[], &surface)?;
        // Settings change a snapshot's memory, and not its code.
        let session = Session::start(sandbox, &linked, ByteSize(1 << 30))?;
        let (shared, memory) = sandbox.compile_snapshot(session, &capturable.instrumented)?;
        if memory.is_empty() {
            return Err(LoadError::Invalid(
                "its snapshots cannot share their code".to_owned(),
            ));
        }
        Ok([capturable.code.key, shared.key])
    }
}

fn not_kept() -> LoadError {
    LoadError::Invalid("its code could not be kept in the build's folder".to_owned())
}
