//! Loads policies in the background, each at its own pace. A policy that fails with no
//! version in force gets the last good one that any replica has stored.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use usher_cluster::Backoff;
use usher_contract::Needs;
use usher_loader::{Cause, Loaded, Loader, PolicyDocument, read_policy_module};
use usher_pipeline::{ModuleRef, PolicySpec};
use usher_sandbox::{LoadError, Module};

use crate::reload::config_maps;
use crate::reload::files::read_blocking;
use crate::reload::last_good::{Contents, Version};
use crate::reload::last_good_writer::LastGoodWriter;
use crate::reload::pace::{OVERDUE_AFTER, Pace};
use crate::reload::wanted::{Failure, Id, Origin, Wanted};

const BACKOFF: Backoff = Backoff::new(Duration::from_secs(10), Duration::from_secs(600));
const STORE_RETRY: Duration = Duration::from_secs(1);

pub(crate) enum Outcome {
    Loaded(Loaded),
    /// The last good version, from the cluster. The wanted one's failure follows.
    Restored(Loaded),
    /// What that version asked for, in case it cannot run. It comes before both.
    Asked(Box<Needs>),
    Failed(Failure),
}

#[derive(Clone)]
pub(crate) struct Loads {
    loader: Loader,
    pace: Arc<Pace>,
    pub last_good: Option<LastGoodWriter>,
    /// Signalled with each outcome.
    pub finished: Arc<Notify>,
}

/// A load in progress. Dropping it abandons the load.
pub(crate) struct Load {
    pub outcomes: mpsc::Receiver<Outcome>,
    _task: AbortOnDropHandle<()>,
}

struct Job {
    loads: Loads,
    id: Id,
    wanted: Wanted,
    previous: Option<Loaded>,
    /// No version is in force, and the cluster may have one that loads.
    seeks_last_good: AtomicBool,
    outcomes: mpsc::Sender<Outcome>,
}

/// Why a version did not load.
#[derive(Clone)]
struct Fault {
    failure: Failure,
    /// The same module and settings might load another time.
    is_transient: bool,
}

impl Loads {
    pub fn new(loader: Loader) -> Self {
        Self {
            loader,
            pace: Arc::default(),
            last_good: None,
            finished: Arc::default(),
        }
    }

    /// Starts a load, which uses the code of the version in force if it can.
    pub fn start(&self, id: Id, wanted: Wanted, in_force: Option<Loaded>) -> Load {
        let (sender, outcomes) = mpsc::channel(1);
        let job = Job {
            loads: self.clone(),
            id,
            wanted,
            seeks_last_good: (in_force.is_none() && self.last_good.is_some()).into(),
            previous: in_force,
            outcomes: sender,
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(job.run()));
        Load { outcomes, _task }
    }
}

impl Job {
    async fn run(self) {
        let (mut backoff, mut permanent) = (BACKOFF, None);
        loop {
            let fault = match permanent.take() {
                Some(fault) => fault,
                None => match self.attempt().await {
                    Ok(loaded) => return self.send(Outcome::Loaded(loaded)).await,
                    Err(fault) => fault,
                },
            };
            self.fail(fault.failure.clone()).await;
            if !fault.is_transient && !self.seeks_last_good.load(Relaxed) {
                return;
            }
            permanent = Some(fault).filter(|fault| !fault.is_transient);
            sleep(backoff.next_delay()).await;
        }
    }

    async fn send(&self, outcome: Outcome) {
        if self.outcomes.send(outcome).await.is_ok() {
            self.loads.finished.notify_one();
        }
    }

    /// The failure comes last, since it lets a new replica go ready.
    async fn fail(&self, failure: Failure) {
        if self.seeks_last_good.swap(false, Relaxed) {
            match self.restore().await {
                Ok(None) => {}
                Ok(Some(loaded)) => self.send(Outcome::Restored(loaded)).await,
                Err(fault) => {
                    let (policy, error) = (&self.id.name, &fault.failure.message);
                    tracing::warn!(policy, error, "its last good version does not load");
                    self.seeks_last_good.store(fault.is_transient, Relaxed);
                }
            }
        }
        self.send(Outcome::Failed(failure)).await;
    }

    /// Loads the wanted version, and stores it as the last good one.
    async fn attempt(&self) -> Result<Loaded, Fault> {
        let spec = match (&self.wanted.origin, &self.wanted.spec) {
            (Origin::Failed(failure), _) => return Err(Fault::permanent(failure.clone())),
            (_, spec) => spec.as_ref().expect("only a failure has no spec"),
        };
        let reading = read(spec, self.wanted.origin.clone(), self.wanted.folder.clone());
        let module = (self.fail_if_overdue(spec, reading, sleep(OVERDUE_AFTER))).await?;
        let contents = (self.loads.last_good.as_ref())
            .map(|_| Contents::of_policy(&self.id, self.wanted.generation, spec, &module));
        let loaded = match self.reuse(spec, &module) {
            Some(loaded) => loaded,
            None => {
                let (loading, stalled) = (self.load(spec, module), self.loads.pace.stalled());
                self.fail_if_overdue(spec, loading, stalled).await?
            }
        };
        if let Some((writer, contents)) = self.loads.last_good.as_ref().zip(contents) {
            let contents = contents.asking(loaded.policy.needs());
            writer.save(writer.store.name_of(&self.id), contents).await;
        }
        Ok(loaded)
    }

    /// Work that is overdue goes on, but counts as failed until it ends.
    async fn fail_if_overdue<T>(
        &self,
        spec: &PolicySpec,
        work: impl Future<Output = T>,
        overdue: impl Future,
    ) -> T {
        let mut work = pin!(work);
        let report = async {
            overdue.await;
            let cause = format!("it is still loading after {OVERDUE_AFTER:?}");
            self.fail(Failure::load(&spec.module, cause)).await;
        };
        tokio::select! {
            result = &mut work => result,
            () = report => work.await,
        }
    }

    async fn load(&self, spec: &PolicySpec, module: Module) -> Result<Loaded, Fault> {
        let document = PolicyDocument {
            name: self.id.name.clone(),
            spec: spec.clone(),
            source: Default::default(),
        };
        let load = self.loads.loader.load_with(&document, || Ok(module));
        (self.loads.pace.in_turn(load).await).map_err(|error| Fault {
            // A call can fail for want of memory or of instances, which may pass.
            is_transient: matches!(error.cause, Cause::Module(LoadError::Call { .. })),
            failure: Failure::load(&spec.module, error.cause),
        })
    }

    /// The previous version under the new spec, if its code would be the same.
    fn reuse(&self, spec: &PolicySpec, module: &Module) -> Option<Loaded> {
        let previous = self.previous.as_ref()?;
        let mut loaded = (previous.digest == module.digest()).then(|| previous.clone())?;
        if loaded.policy.spec() != spec {
            loaded.policy = Arc::new(loaded.policy.with_spec(spec)?);
        }
        Some(loaded)
    }

    /// Loads the version that is stored, if there is one.
    async fn restore(&self) -> Result<Option<Loaded>, Fault> {
        let Some(writer @ LastGoodWriter { store, .. }) = &self.loads.last_good else {
            return Ok(None);
        };
        let stored = loop {
            match store.stored(&self.id.name, self.id.uid()).await {
                // To give up now would drop a policy over a hiccup of the API server.
                Err(error) if error.is_transient() => sleep(STORE_RETRY).await,
                // The writer reports a refusal.
                outcome => break outcome.unwrap_or_default(),
            }
        };
        let Some(version) = stored else {
            return Ok(None);
        };
        self.send(Outcome::Asked(Box::new(version.asked.clone())))
            .await;
        if !version.may_replace(self.wanted.spec.as_ref()) {
            return Ok(None);
        }
        let Version {
            spec,
            module,
            contents,
            ..
        } = version;
        writer.remember(store.name_of(&self.id), contents);
        let module = match (module, &spec.module) {
            (Some(module), _) => module,
            (None, ModuleRef::ConfigMap(_)) => {
                let namespace = &store.installation.namespace;
                let fetched = config_maps::fetch(&store.cluster, namespace, &spec.module);
                fetched.await.map_err(Fault::transient)?
            }
            (None, _) => read_named(&spec, self.wanted.folder.clone()).await?,
        };
        tokio::select! {
            loaded = self.load(&spec, module) => loaded.map(Some),
            () = self.loads.pace.stalled() => Ok(None),
        }
    }
}

impl Fault {
    fn permanent(failure: Failure) -> Self {
        Self {
            failure,
            is_transient: false,
        }
    }

    fn transient(failure: Failure) -> Self {
        Self {
            failure,
            is_transient: true,
        }
    }
}

async fn read(spec: &PolicySpec, origin: Origin, folder: PathBuf) -> Result<Module, Fault> {
    let Origin::Encoded(text) = origin else {
        return read_named(spec, folder).await;
    };
    let decoded = read_blocking(move || BASE64_STANDARD.decode(&*text).map(Module::new)).await;
    decoded.map_err(|cause| Fault::permanent(Failure::load(&spec.module, cause)))
}

/// A module that is bundled, in a registry or in a file.
async fn read_named(spec: &PolicySpec, folder: PathBuf) -> Result<Module, Fault> {
    let own = spec.clone();
    let module = read_blocking(move || read_policy_module(&own, &folder)).await;
    module.map_err(|cause| Fault::transient(Failure::load(&spec.module, cause)))
}
