//! Loads policies in the background, each at its own pace.

use std::num::NonZero;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use usher_cluster::Backoff;
use usher_loader::{Cause, Loaded, Loader, PolicyDocument, read_policy_module};
use usher_sandbox::{LoadError, Module};

use crate::reload::files::read_blocking;
use crate::reload::wanted::{Failure, Origin};

/// A load that takes longer goes on, but gives up its permit so that others can start.
const PERMIT_LIMIT: Duration = Duration::from_secs(3);
/// A load that takes longer goes on, but counts as failed until it ends.
const OVERDUE_AFTER: Duration = Duration::from_secs(120);
const BACKOFF: Backoff = Backoff::new(Duration::from_secs(10), Duration::from_secs(600));

pub(crate) type Outcome = Result<Loaded, Failure>;

#[derive(Clone)]
pub(crate) struct Loads {
    loader: Loader,
    permits: Arc<Semaphore>,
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
    document: PolicyDocument,
    origin: Origin,
    previous: Option<Loaded>,
    outcomes: mpsc::Sender<Outcome>,
}

/// Whether the same module and settings might load another time.
enum LoadFault {
    Permanent(String),
    Transient(String),
}

impl Loads {
    pub fn new(loader: Loader) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            loader,
            permits: Arc::new(Semaphore::new(cores)),
            finished: Arc::default(),
        }
    }

    /// Starts a load, which uses the code of the previous version if it can.
    pub fn start(
        &self,
        document: PolicyDocument,
        origin: Origin,
        previous: Option<Loaded>,
    ) -> Load {
        let (sender, outcomes) = mpsc::channel(1);
        let job = Job {
            loads: self.clone(),
            document,
            origin,
            previous,
            outcomes: sender,
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(job.run()));
        Load { outcomes, _task }
    }
}

impl Job {
    async fn run(self) {
        let mut backoff = BACKOFF;
        loop {
            match self.attempt().await {
                Ok(loaded) => return self.send(Ok(loaded)).await,
                Err(LoadFault::Permanent(cause)) => return self.fail(cause).await,
                Err(LoadFault::Transient(cause)) => self.fail(cause).await,
            }
            sleep(backoff.next_delay()).await;
        }
    }

    async fn send(&self, outcome: Outcome) {
        if self.outcomes.send(outcome).await.is_ok() {
            self.loads.finished.notify_one();
        }
    }

    async fn fail(&self, cause: String) {
        let failure = Failure::load(&self.document.spec.module, cause);
        self.send(Err(failure)).await;
    }

    async fn attempt(&self) -> Result<Loaded, LoadFault> {
        let module = self
            .fail_if_overdue(self.read())
            .await
            .map_err(LoadFault::Transient)?;
        if let Some(loaded) = self.reuse(&module) {
            return Ok(loaded);
        }
        let permit = self.loads.permits.acquire().await;
        let mut load = pin!(self.loads.loader.load_with(&self.document, || Ok(module)));
        let quickly = timeout(PERMIT_LIMIT, &mut load).await;
        drop(permit);
        let result = match quickly {
            Ok(result) => result,
            Err(_) => self.fail_if_overdue(load).await,
        };
        result.map_err(|error| match &error.cause {
            // A starved machine can make a sound policy run out of time.
            Cause::Module(LoadError::Call { .. }) => LoadFault::Transient(error.cause.to_string()),
            cause => LoadFault::Permanent(cause.to_string()),
        })
    }

    async fn fail_if_overdue<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Ok(result) = timeout(OVERDUE_AFTER, &mut work).await {
            return result;
        }
        self.fail(format!("it is still loading after {OVERDUE_AFTER:?}"))
            .await;
        work.await
    }

    async fn read(&self) -> Result<Module, String> {
        let (spec, origin) = (self.document.spec.clone(), self.origin.clone());
        read_blocking(move || -> Result<_, Box<dyn std::error::Error>> {
            Ok(match origin {
                Origin::Encoded(text) => Module::new(BASE64_STANDARD.decode(&*text)?),
                Origin::File { folder, .. } => read_policy_module(&spec, &folder)?,
                _ => read_policy_module(&spec, Path::new(""))?,
            })
        })
        .await
    }

    /// The previous version under the new spec, if its code would be the same.
    fn reuse(&self, module: &Module) -> Option<Loaded> {
        let previous = self.previous.as_ref()?;
        let mut loaded = (previous.digest == module.digest()).then(|| previous.clone())?;
        if *loaded.policy.spec() != self.document.spec {
            loaded.policy = Arc::new(loaded.policy.with_spec(&self.document.spec)?);
        }
        Some(loaded)
    }
}
