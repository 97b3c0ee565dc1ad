//! Loads each policy of a configuration into one sandbox.

use std::env::var_os;
use std::path::PathBuf;
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use usher_contract::Descriptor;
use usher_images::Inspector;
use usher_pipeline::{InvalidNeeds, NoLookups, Pipeline, Policy};
use usher_sandbox::{EngineError, LoadError, Module, Options, Sandbox};

use crate::{
    Config, ConfigError, PolicyDocument, SourceError, read_policy_module, registry_options,
};

/// How much the policies will be used, which decides how much to prepare them.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Purpose {
    /// A few objects: start as soon as possible.
    FewObjects,
    /// Thousands of objects, a few at a time.
    ManyObjects,
    /// Concurrent requests, for a long time.
    Serving,
}

/// A policy that could not be loaded.
#[derive(Debug, thiserror::Error)]
pub struct PolicyLoadError {
    pub policy: String,
    pub module: String,
    pub cause: Cause,
    /// The file and line of the fault, if the policy is in a file.
    place: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Module(#[from] LoadError),
    /// It is in another tool's document, which it names.
    #[error(transparent)]
    Imported(ConfigError),
    #[error("its needs cannot be met: {0}")]
    Needs(#[from] InvalidNeeds),
    #[error("loading it was cut short: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

impl std::fmt::Display for PolicyLoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.cause {
            Cause::Imported(error) => error.fmt(f),
            cause => {
                if let Some(place) = &self.place {
                    write!(f, "{place}: ")?;
                }
                write!(
                    f,
                    "policy {:?}: module {}: {cause}",
                    self.policy, self.module
                )
            }
        }
    }
}

impl PolicyLoadError {
    fn new(document: &PolicyDocument, cause: Cause) -> Self {
        let located = match &cause {
            Cause::Module(LoadError::Settings(cause)) => document.locate(cause),
            _ => None,
        };
        let source = &document.source;
        let line = match &cause {
            Cause::Module(LoadError::Settings(cause)) => {
                source.line_of_fault(&Value::Null, &format!("spec.settings.{cause}"))
            }
            _ => source.locate("/spec/module").1,
        };
        let cause = located.map_or(cause, Cause::Imported);
        Self {
            place: (line > 0).then(|| format!("{}:{line}", source.file.display())),
            policy: document.name.clone(),
            module: document.spec.module.to_string(),
            cause,
        }
    }
}

/// A policy that is ready to run.
#[derive(Clone)]
pub struct Loaded {
    pub policy: Arc<Policy>,
    pub descriptor: Descriptor,
    /// `sha256:` and the hash of its module.
    pub digest: String,
}

/// `USHER_CACHE_DIR`, or `usher` in the user's cache folder. An empty
/// `USHER_CACHE_DIR` turns the cache off.
pub fn default_cache_dir() -> Option<PathBuf> {
    let path = |name| {
        var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    if var_os("USHER_CACHE_DIR").is_some() {
        return path("USHER_CACHE_DIR");
    }
    let base = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
    Some(base?.join("usher"))
}

/// Loads policies, on blocking threads. Clones share one sandbox.
#[derive(Clone)]
pub struct Loader {
    sandbox: Sandbox,
}

impl Loader {
    /// Starts a sandbox that keeps compiled code in this folder.
    pub fn new(purpose: Purpose, cache_dir: Option<PathBuf>) -> Result<Self, EngineError> {
        let sandbox = Sandbox::new(Options {
            cache_dir,
            instances: if purpose == Purpose::Serving { 256 } else { 32 },
            snapshot: purpose != Purpose::FewObjects,
            precompiled: usher_bundled::PRECOMPILED,
        })?;
        Ok(Self { sandbox })
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Loads every policy into a pipeline that has nowhere to look yet, or gives every failure.
    pub async fn load_all(&self, config: &Config) -> Result<Pipeline, Vec<PolicyLoadError>> {
        let (mut policies, mut failures) = (Vec::new(), Vec::new());
        for result in self.load_each(config).await {
            match result {
                Ok(loaded) => policies.push(loaded.policy),
                Err(failure) => failures.push(failure),
            }
        }
        failures.extend(self.check_spare(config).await);
        if failures.is_empty() {
            let pipeline = Pipeline::new(policies, Arc::new(NoLookups));
            Ok(pipeline.with_workloads(&config.workload_types()))
        } else {
            Err(failures)
        }
    }

    /// The errors in the ConstraintTemplates that no constraint uses.
    pub async fn check_spare(&self, config: &Config) -> Vec<PolicyLoadError> {
        let mut failures = Vec::new();
        for template in config.imports.spare() {
            failures.extend(self.load(&template).await.err());
        }
        failures
    }

    /// One result for each of the configuration's policies, in its order.
    pub async fn load_each(&self, config: &Config) -> Vec<Result<Loaded, PolicyLoadError>> {
        let at_once = crate::loads_at_once();
        let loads: Vec<_> = (config.policies.iter()).map(|p| self.load(p)).collect();
        stream::iter(loads).buffered(at_once).collect().await
    }

    /// Loads one policy.
    pub async fn load(&self, document: &PolicyDocument) -> Result<Loaded, PolicyLoadError> {
        let (spec, folder) = (document.spec.clone(), document.source.folder().to_owned());
        self.load_with(document, move || read_policy_module(&spec, &folder))
            .await
    }

    /// Loads one policy from a module that comes from elsewhere.
    pub async fn load_with(
        &self,
        document: &PolicyDocument,
        module: impl FnOnce() -> Result<Module, SourceError> + Send + 'static,
    ) -> Result<Loaded, PolicyLoadError> {
        let (sandbox, PolicyDocument { name, spec, .. }) = (self.sandbox.clone(), document.clone());
        let task = on_new_thread(move || {
            let module = module()?;
            let ready =
                sandbox.load(&module, &Value::Object(spec.settings.clone()), spec.limits)?;
            let registries = ready
                .needs
                .registry
                .as_ref()
                .map(|it| Inspector::new(it, registry_options()))
                .transpose();
            let registries = registries.map_err(|it| LoadError::Settings(it.to_string()))?;
            let policy = Policy::new(
                &name,
                spec,
                ready.descriptor.phase,
                ready.needs,
                ready.guest,
            )?;
            Ok(Loaded {
                policy: Arc::new(policy.asking(registries.map(|it| Arc::new(it) as _))),
                descriptor: ready.descriptor,
                digest: module.digest().to_owned(),
            })
        });
        let result = task.await.unwrap_or_else(|error| Err(Cause::from(error)));
        result.map_err(|cause| PolicyLoadError::new(document, cause))
    }
}

/// A thread's heap keeps megabytes of what a load freed until the thread ends,
/// and the threads of Tokio's pool would each keep their own.
fn on_new_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || {
        let thread = std::thread::spawn(move || {
            let _entered = runtime.enter();
            work()
        });
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
