//! Compiles each component or module once, however many policies run it.

use std::borrow::Cow;

use crate::artifact::{Artifact, Compiled};
use crate::cache::Key;
use crate::error::one_line;
use crate::in_use::Held;
use crate::{LoadError, Sandbox};

/// Bytes that compile in no time worth queueing for.
const SMALL_SOURCE: usize = 1 << 20;

/// Compiled code, which later loads share for as long as this is held.
pub(crate) type Code = Held<Compiled>;

impl Sandbox {
    /// Code that is in use, on disk or built in.
    pub(crate) fn compiled(&self, key: Key) -> Option<Code> {
        let stored = || self.stored(&key).ok_or(());
        self.0.in_use.get_or_try(key, stored).ok()
    }

    fn stored(&self, key: &Key) -> Option<Compiled> {
        let (cache, engine) = (&self.0.cache, &self.0.engine);
        cache
            .code(key)
            .and_then(|it| it.load(engine).ok())
            .or_else(|| {
                let artifact = self.0.options.precompiled.code(key)?;
                let code = artifact.load(engine).ok()?;
                // Reading it from there is quicker than unpacking it again.
                cache.keep_code(key, &artifact);
                Some(code)
            })
    }

    /// Compiles WebAssembly, unless some was compiled under this identity.
    pub(crate) fn compile<'a>(
        &self,
        identity: &[&[u8]],
        source: impl FnOnce() -> Result<Cow<'a, [u8]>, LoadError>,
    ) -> Result<Code, LoadError> {
        let (cache, key) = (&self.0.cache, Key::of(identity));
        self.0.in_use.get_or_try(key, || {
            if let Some(code) = self.stored(&key) {
                return Ok(code);
            }
            let invalid = |error| LoadError::Invalid(one_line(error));
            let source = source()?;
            // One compilation keeps every thread busy, so a second would only add to the memory.
            let _alone = (source.len() > SMALL_SOURCE).then(|| self.0.compiling.lock());
            let _memory = self.0.room().claim_for_compiling(source.len());
            let artifact = Artifact::compile(&self.0.compiler, &source).map_err(invalid)?;
            let code = artifact.load(&self.0.engine).map_err(invalid)?;
            cache.keep_code(&key, &artifact);
            Ok(code)
        })
    }
}
