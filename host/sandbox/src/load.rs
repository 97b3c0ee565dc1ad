//! From a module's bytes and settings to a guest that is ready to call.
//!
//! Everything here blocks, some of it for seconds. Call it on a blocking
//! thread of a Tokio runtime.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit};
use usher_contract::{Descriptor, Needs};
use usher_pipeline::{ByteSize, Guest, Limits, PolicyError, Timeout};
use wasmtime::Store;
use wasmtime::component::{Component, Instance};

use crate::bindings::{Policy, PolicyPre};
use crate::cache::{Key, hex};
use crate::component::{Surface, wrap};
use crate::error::one_line;
use crate::evaluate::WasmGuest;
use crate::instance::{Host, clip, new_store};
use crate::limits::{MemoryCap, TimeCap};
use crate::snapshot::Instrumented;
use crate::{LoadError, Sandbox, settings};

/// For starting, describing and configuring a policy, which no request waits for.
pub(crate) const LOAD_TIMEOUT: Timeout = Timeout(Duration::from_secs(5));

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

/// Code that is ready to link, and whether it is already configured.
struct Prepared {
    code: Component,
    is_snapshot: bool,
    descriptor: Descriptor,
    needs: Needs,
}

impl Sandbox {
    /// Compiles a module and asks it to describe itself.
    pub fn inspect(&self, module: &Module) -> Result<Inspection, LoadError> {
        let surface = Surface::check(module.bytes())?;
        let code = self.compile_plain(module)?;
        let descriptor = Session::start(self, &code, &surface, ByteSize(1 << 30))?.describe()?;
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
        let text = settings.to_string();
        let memory = limits.memory.0.to_le_bytes();
        let key = self.0.cache.key(&[
            b"snapshot",
            module.digest.as_bytes(),
            text.as_bytes(),
            &memory,
        ]);
        let prepared = match self.cached_snapshot(&key) {
            Some(prepared) => prepared,
            None => self.prepare(module, &surface, settings, limits.memory, &key)?,
        };
        let linked = self.link(&prepared.code, &surface)?;
        let settings = (!prepared.is_snapshot).then_some(text);
        let mut guest = WasmGuest::new(self.clone(), linked, settings, limits)?;
        guest.may_sleep = surface.uses_wasi();
        guest.may_look_up = !prepared.needs.lookups.is_empty();
        Ok(Configured {
            descriptor: prepared.descriptor,
            needs: prepared.needs,
            guest: Arc::new(guest),
        })
    }

    fn cached_snapshot(&self, key: &Key) -> Option<Prepared> {
        let (code, note) = self.0.cache.get(key)?;
        let (descriptor, needs) = serde_json::from_slice(&note).ok()?;
        Some(Prepared {
            code,
            is_snapshot: true,
            descriptor,
            needs,
        })
    }

    fn prepare(
        &self,
        module: &Module,
        surface: &Surface,
        settings: &Value,
        memory: ByteSize,
        key: &Key,
    ) -> Result<Prepared, LoadError> {
        // WASI handles and random state do not survive a snapshot.
        let wants_snapshot = self.0.options.snapshot && !surface.uses_wasi();
        let component = wants_snapshot.then(|| wrap(module.bytes())).transpose()?;
        let instrumented = component.as_deref().and_then(|component| {
            let explain = |error: &_| tracing::debug!(error = one_line(error), "no snapshot");
            Instrumented::new(component).inspect_err(explain).ok()
        });
        let code = match &instrumented {
            Some(instrumented) => self.compile(b"instrumented", module, || {
                Ok(Cow::Borrowed(&instrumented.bytes))
            })?,
            None => self.compile_plain(module)?,
        };
        let descriptor = Session::start(self, &code, surface, memory)?.describe()?;
        settings::check(&descriptor.settings, settings)?;
        let mut session = Session::start(self, &code, surface, memory)?;
        let needs = session.configure(settings)?;
        let Some(instrumented) = instrumented else {
            return Ok(Prepared {
                code,
                is_snapshot: false,
                descriptor,
                needs,
            });
        };
        let snapshot = session.capture(&instrumented)?;
        let code = self.compile_uncached(&snapshot)?;
        if let Ok(note) = serde_json::to_vec(&(&descriptor, &needs)) {
            self.0.cache.put(key, &code, &note);
        }
        Ok(Prepared {
            code,
            is_snapshot: true,
            descriptor,
            needs,
        })
    }

    fn compile_plain(&self, module: &Module) -> Result<Component, LoadError> {
        self.compile(b"plain", module, || wrap(module.bytes()))
    }

    fn compile<'a>(
        &self,
        variant: &[u8],
        module: &Module,
        component: impl FnOnce() -> Result<Cow<'a, [u8]>, LoadError>,
    ) -> Result<Component, LoadError> {
        let key = self.0.cache.key(&[variant, module.digest.as_bytes()]);
        if let Some((code, _)) = self.0.cache.get(&key) {
            return Ok(code);
        }
        let code = self.compile_uncached(&component()?)?;
        self.0.cache.put(&key, &code, &[]);
        Ok(code)
    }

    fn compile_uncached(&self, component: &[u8]) -> Result<Component, LoadError> {
        Component::from_binary(&self.0.engine, component)
            .map_err(|e| LoadError::Invalid(one_line(e)))
    }

    fn link(&self, code: &Component, surface: &Surface) -> Result<PolicyPre<Host>, LoadError> {
        let linker = self.0.linker(surface.uses_wasi());
        let linker = linker.map_err(|error| LoadError::Invalid(error.to_owned()))?;
        let linked = linker.instantiate_pre(code).and_then(PolicyPre::new);
        linked.map_err(|error| LoadError::WrongWorld(one_line(error)))
    }
}

/// An instance that is being loaded.
struct Session<'a> {
    store: Store<Host>,
    instance: Instance,
    policy: Policy,
    _slot: Option<SemaphorePermit<'a>>,
}

/// Runs a call to its end or, should it sleep, to the time limit.
fn wait<T>(call: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    let bounded = async { tokio::time::timeout(LOAD_TIMEOUT.0 * 2, call).await };
    let overslept = |_| Err(PolicyError::Timeout(LOAD_TIMEOUT).into());
    Handle::current()
        .block_on(bounded)
        .unwrap_or_else(overslept)
}

fn failure(store: &mut Store<Host>, function: &'static str, error: &wasmtime::Error) -> LoadError {
    let cause = store.data_mut().explain(error);
    LoadError::Call { function, cause }
}

fn parse<T: DeserializeOwned>(function: &'static str, text: &str) -> Result<T, LoadError> {
    serde_json::from_str(text).map_err(|cause| LoadError::Document { function, cause })
}

impl<'a> Session<'a> {
    fn start(
        sandbox: &'a Sandbox,
        code: &Component,
        surface: &Surface,
        memory: ByteSize,
    ) -> Result<Self, LoadError> {
        let linked = sandbox.link(code, surface)?;
        let slot = Handle::current().block_on(sandbox.0.slots.acquire()).ok();
        let deadline = Instant::now() + LOAD_TIMEOUT.0 * 4;
        let time = TimeCap::new(LOAD_TIMEOUT, deadline, Arc::new(Semaphore::new(1)));
        let mut store = new_store(&sandbox.0, MemoryCap::new(memory, Arc::default()), time);
        let instance = wait(linked.instance_pre().instantiate_async(&mut store))
            .map_err(|error| failure(&mut store, "start", &error))?;
        let policy = Policy::new(&mut store, &instance)
            .map_err(|error| LoadError::WrongWorld(one_line(error)))?;
        Ok(Self {
            store,
            instance,
            policy,
            _slot: slot,
        })
    }

    fn describe(mut self) -> Result<Descriptor, LoadError> {
        let text = wait(
            self.policy
                .usher_policy_admission()
                .call_describe(&mut self.store),
        )
        .map_err(|error| failure(&mut self.store, "describe", &error))?;
        parse("describe", &text)
    }

    fn configure(&mut self, settings: &Value) -> Result<Needs, LoadError> {
        let guest = self.policy.usher_policy_admission();
        let answer = wait(guest.call_configure(&mut self.store, &settings.to_string()))
            .map_err(|error| failure(&mut self.store, "configure", &error))?;
        parse(
            "configure",
            &answer.map_err(|why| LoadError::Settings(clip(why, 4096)))?,
        )
    }

    fn capture(mut self, instrumented: &Instrumented<'_>) -> Result<Vec<u8>, LoadError> {
        self.store.data_mut().time.restart(LOAD_TIMEOUT);
        let capture = instrumented.capture(&mut self.store, self.instance);
        (Handle::current().block_on(capture)).map_err(|e| failure(&mut self.store, "configure", &e))
    }
}
