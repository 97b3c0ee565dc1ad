//! From a module's bytes and settings to a guest that is ready to call.
//!
//! Everything here blocks, some of it for seconds. Call it on a blocking
//! thread of a Tokio runtime.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use usher_contract::{Descriptor, Needs};
use usher_pipeline::{ByteSize, Guest, Limits};

use crate::artifact::Compiled;
use crate::bindings::PolicyPre;
use crate::cache::{Key, hex};
use crate::code::Code;
use crate::component::{Surface, wrap};
use crate::error::one_line;
use crate::evaluate::WasmGuest;
use crate::instance::Host;
use crate::session::Session;
use crate::snapshot::Instrumented;
use crate::split::{Split, split};
use crate::state::{CHANGES, STATE};
use crate::{LoadError, Sandbox, settings};

/// The forms in which a module is compiled, besides the plain one.
const INSTRUMENTED: &[u8] = b"instrumented";
const SNAPSHOT: &[u8] = b"snapshot";
/// How long a [`Capturable`] is kept, for the next policy of its module.
const LINGER: Duration = Duration::from_millis(500);

/// The bytes of a component or core module.
pub struct Module {
    bytes: Cow<'static, [u8]>,
    digest: String,
}

impl Module {
    pub fn new(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = bytes.into();
        let digest = format!("sha256:{}", hex(&Sha256::digest(&bytes)));
        Self { bytes, digest }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `sha256:` and the hash of the bytes.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The module as a component, which it may already be.
    pub fn to_component(&self) -> Result<Cow<'_, [u8]>, LoadError> {
        Surface::check(&self.bytes)?;
        wrap(&self.bytes)
    }
}

/// What can be known of a module without settings.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub descriptor: Descriptor,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
}

/// A module with settings that it has accepted.
pub struct Configured {
    pub descriptor: Descriptor,
    pub needs: Needs,
    pub guest: Arc<dyn Guest>,
}

/// A module, in the form in which it is configured for a snapshot.
pub(crate) struct Capturable {
    pub instrumented: Instrumented,
    pub code: Code,
}

/// All that loading works out from a module and its settings. The cache's note
/// of it has keys in place of the code.
#[derive(Deserialize, Serialize)]
pub(crate) struct Prepared<C = Code> {
    pub code: C,
    /// The modules that hold a snapshot's memory, unless the code has its own.
    pub memory: Vec<C>,
    /// Whether an instance starts out configured.
    is_snapshot: bool,
    descriptor: Descriptor,
    needs: Needs,
}

impl Prepared {
    fn to_note(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&Prepared {
            code: self.code.key,
            memory: self.memory.iter().map(|it| it.key).collect(),
            is_snapshot: self.is_snapshot,
            descriptor: self.descriptor.clone(),
            needs: self.needs.clone(),
        })
    }

    fn from_note(sandbox: &Sandbox, key: &Key) -> Option<Self> {
        let note =
            (sandbox.0.cache.note(key)).or_else(|| sandbox.0.options.precompiled.note(key))?;
        let note: Prepared<Key> = serde_json::from_slice(&note).ok()?;
        Some(Self {
            code: sandbox.compiled(note.code)?,
            memory: (note.memory.into_iter())
                .map(|it| sandbox.compiled(it))
                .collect::<Option<_>>()?,
            is_snapshot: note.is_snapshot,
            descriptor: note.descriptor,
            needs: note.needs,
        })
    }
}

impl Sandbox {
    /// Compiles a module and asks it to describe itself.
    pub fn inspect(&self, module: &Module) -> Result<Inspection, LoadError> {
        let surface = Surface::check(module.bytes())?;
        let linked = self.link(&self.compile_plain(module)?, &[], &surface)?;
        let descriptor = Session::start(self, &linked, ByteSize(1 << 30))?.describe()?;
        let imports = surface.imports;
        Ok(Inspection {
            descriptor,
            imports,
        })
    }

    /// Compiles a module, checks the settings, and configures it with them.
    pub fn load(
        &self,
        module: &Module,
        settings: &Value,
        limits: Limits,
    ) -> Result<Configured, LoadError> {
        let surface = Surface::check(module.bytes())?;
        let (cache, text) = (&self.0.cache, settings.to_string());
        let key = self.note_key(module, &text, limits);
        let prepared = match Prepared::from_note(self, &key) {
            Some(prepared) => prepared,
            None => {
                let prepared = self.prepare(module, &surface, settings, limits.memory)?;
                if let Ok(note) = prepared.to_note() {
                    cache.keep_note(&key, &note);
                }
                prepared
            }
        };
        let linked = self.link(&prepared.code, &prepared.memory, &surface)?;
        let settings = (!prepared.is_snapshot).then_some(text);
        let code = prepared.memory.into_iter().chain([prepared.code]).collect();
        let mut guest = WasmGuest::new(self.clone(), code, linked, settings, limits)?;
        guest.may_sleep = surface.uses_wasi();
        Ok(Configured {
            descriptor: prepared.descriptor,
            needs: prepared.needs,
            guest: Arc::new(guest),
        })
    }

    pub(crate) fn note_key(&self, module: &Module, settings: &str, limits: Limits) -> Key {
        let (memory, snapshot) = (
            limits.memory.0.to_le_bytes(),
            [self.0.options.snapshot.into()],
        );
        Key::of(&[
            module.digest.as_bytes(),
            settings.as_bytes(),
            &memory,
            &snapshot,
        ])
    }

    fn prepare(
        &self,
        module: &Module,
        surface: &Surface,
        settings: &Value,
        memory: ByteSize,
    ) -> Result<Prepared, LoadError> {
        let configure = |code: &Code| {
            let linked = self.link(code, &[], surface)?;
            let descriptor = Session::start(self, &linked, memory)?.describe()?;
            settings::check(&descriptor.settings, settings)?;
            let mut session = Session::start(self, &linked, memory)?;
            let needs = session.configure(settings)?;
            Ok::<_, LoadError>((session, descriptor, needs))
        };
        // WASI handles and random state do not survive a snapshot.
        if self.0.options.snapshot
            && !surface.uses_wasi()
            && let Some(capturable) = self.capturable(module)?
        {
            let (session, descriptor, needs) = configure(&capturable.code)?;
            let (code, memory) = self.compile_snapshot(session, &capturable.instrumented)?;
            return Ok(Prepared {
                code,
                memory,
                is_snapshot: true,
                descriptor,
                needs,
            });
        }
        let code = self.compile_plain(module)?;
        let (_, descriptor, needs) = configure(&code)?;
        Ok(Prepared {
            code,
            memory: Vec::new(),
            is_snapshot: false,
            descriptor,
            needs,
        })
    }

    /// None if no snapshot can be taken of the module.
    pub(crate) fn capturable(&self, module: &Module) -> Result<Option<Arc<Capturable>>, LoadError> {
        let identity = [INSTRUMENTED, module.digest.as_bytes()];
        let held = self.0.capturable.get_or_try(Key::of(&identity), || {
            let (instrumented, readable) =
                match Instrumented::of(wrap(module.bytes())?.into_owned()) {
                    Ok(both) => both,
                    Err(error) => {
                        tracing::debug!(error = one_line(error), "no snapshot");
                        return Ok(None);
                    }
                };
            let code = self.compile(&identity, || Ok(readable.into()))?;
            Ok::<_, LoadError>(Some(Arc::new(Capturable { instrumented, code })))
        })?;
        let capturable = held.value.clone();
        tokio::spawn(async move {
            tokio::time::sleep(LINGER).await;
            drop(held);
        });
        Ok(capturable)
    }

    fn compile_plain(&self, module: &Module) -> Result<Code, LoadError> {
        // The instrumented form does all that the plain one does, and a bundled module comes with it.
        if let Some(code) = self.compiled(Key::of(&[INSTRUMENTED, module.digest.as_bytes()])) {
            return Ok(code);
        }
        self.compile(&[b"plain", module.digest.as_bytes()], || {
            wrap(module.bytes())
        })
    }

    /// Takes a snapshot, and gives its code and, if they can be split off, the modules that hold its memory.
    pub(crate) fn compile_snapshot(
        &self,
        session: Session<'_>,
        instrumented: &Instrumented,
    ) -> Result<(Code, Vec<Code>), LoadError> {
        let snapshot = session.capture(instrumented)?;
        let compile = |bytes: &[u8]| self.compile(&[SNAPSHOT, bytes], || Ok(Cow::Borrowed(bytes)));
        match split(&snapshot, instrumented.original()) {
            Ok(Split { code, state }) => {
                drop(snapshot);
                let memory = [state.memory].into_iter().chain(state.changes);
                Ok((
                    compile(&code)?,
                    memory.map(|it| compile(&it)).collect::<Result<_, _>>()?,
                ))
            }
            Err(error) => {
                tracing::debug!(error = one_line(error), "a snapshot cannot share its code");
                Ok((compile(&snapshot)?, Vec::new()))
            }
        }
    }

    pub(crate) fn link(
        &self,
        code: &Code,
        memory: &[Code],
        surface: &Surface,
    ) -> Result<PolicyPre<Host>, LoadError> {
        let invalid = |error: &str| LoadError::Invalid(error.to_owned());
        let Compiled::Component(component) = &code.value else {
            return Err(invalid("it is not a component"));
        };
        let mut linker = Cow::Borrowed(self.0.linker(surface.uses_wasi()).map_err(invalid)?);
        for (name, part) in [STATE, CHANGES].into_iter().zip(memory) {
            let Compiled::Module(module) = &part.value else {
                return Err(invalid("its memory is not a module"));
            };
            (linker.to_mut().root().module(name, module))
                .map_err(|error| invalid(&one_line(error)))?;
        }
        let linked = linker.instantiate_pre(component).and_then(PolicyPre::new);
        linked.map_err(|error| LoadError::WrongWorld(one_line(error)))
    }
}
