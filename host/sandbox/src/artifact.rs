//! Native code, as bytes that are known to be wasmtime's own output.

#![allow(unsafe_code, reason = "wasmtime cannot check native code")]

use std::fs::File;

use wasmparser::Parser;
use wasmtime::component::Component;
use wasmtime::{Config, Engine, Module, Precompiled, Result};

pub(crate) struct Artifact(Vec<u8>);

#[derive(Clone)]
pub(crate) enum Compiled {
    Component(Component),
    Module(Module),
}

impl Artifact {
    /// Uses an engine of its own, since an engine keeps its compiler's working memory for good.
    pub fn compile(config: &Config, source: &[u8]) -> Result<Self> {
        let engine = Engine::new(config)?;
        match Parser::is_component(source) {
            true => engine.precompile_component(source).map(Self),
            false => engine.precompile_module(source).map(Self),
        }
    }

    /// # Safety
    ///
    /// These must be the [`bytes`](Self::bytes) of an artifact, unchanged.
    pub unsafe fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// From a file, wasmtime maps a module's memory into each instance. From bytes, it keeps a second copy for that.
    #[cfg(target_os = "linux")]
    fn in_memory_file(&self) -> Option<File> {
        let file = rustix::fs::memfd_create("usher-state", rustix::fs::MemfdFlags::CLOEXEC);
        let mut file = File::from(file.ok()?);
        std::io::Write::write_all(&mut file, &self.0).ok()?;
        Some(file)
    }

    #[cfg(not(target_os = "linux"))]
    fn in_memory_file(&self) -> Option<File> {
        None
    }

    pub fn load(&self, engine: &Engine) -> Result<Compiled> {
        // SAFETY: the bytes are wasmtime's output, and it refuses that of another
        // version or configuration by itself. Nothing else can write to the file.
        unsafe {
            match Engine::detect_precompiled(&self.0) {
                Some(Precompiled::Module) => match self.in_memory_file() {
                    Some(file) => Module::deserialize_open_file(engine, file),
                    None => Module::deserialize(engine, &self.0),
                }
                .map(Compiled::Module),
                _ => Component::deserialize(engine, &self.0).map(Compiled::Component),
            }
        }
    }
}
