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
use usher_loader::{Cause, Loaded, Loader, PolicyDocument, read_policy_module};
use usher_sandbox::{LoadError, Module};

use crate::files::read_aside;
use crate::wanted::{Failure, Origin};

/// A load that takes longer goes on, but no longer keeps others waiting.
const TURN: Duration = Duration::from_secs(3);
/// A load that takes longer goes on, but counts as failed until it ends.
const PATIENCE: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_secs(10);
const SLOWEST_RETRY: Duration = Duration::from_secs(600);

pub(crate) type Outcome = Result<Loaded, Failure>;

#[derive(Clone)]
pub(crate) struct Loads {
    loader: Loader,
    turns: Arc<Semaphore>,
    /// Signalled with each outcome.
    pub news: Arc<Notify>,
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
enum Fault {
    Lasting(String),
    Passing(String),
}

impl Loads {
    pub fn new(loader: Loader) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            loader,
            turns: Arc::new(Semaphore::new(cores)),
            news: Arc::default(),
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
        let mut delay = FIRST_RETRY;
        loop {
            match self.attempt().await {
                Ok(loaded) => return self.send(Ok(loaded)).await,
                Err(Fault::Lasting(cause)) => return self.fail(cause).await,
                Err(Fault::Passing(cause)) => self.fail(cause).await,
            }
            sleep(delay).await;
            delay = SLOWEST_RETRY.min(delay * 2);
        }
    }

    async fn send(&self, outcome: Outcome) {
        if self.outcomes.send(outcome).await.is_ok() {
            self.loads.news.notify_one();
        }
    }

    async fn fail(&self, cause: String) {
        let failure = Failure::load(&self.document.spec.module, cause);
        self.send(Err(failure)).await;
    }

    async fn attempt(&self) -> Result<Loaded, Fault> {
        let module = self.patiently(self.read()).await.map_err(Fault::Passing)?;
        if let Some(loaded) = self.reuse(&module) {
            return Ok(loaded);
        }
        let turn = self.loads.turns.acquire().await;
        let mut load = pin!(self.loads.loader.load_with(&self.document, || Ok(module)));
        let quickly = timeout(TURN, &mut load).await;
        drop(turn);
        let result = match quickly {
            Ok(result) => result,
            Err(_) => self.patiently(load).await,
        };
        result.map_err(|error| match &error.cause {
            // A starved machine can make a sound policy run out of time.
            Cause::Module(LoadError::Call { .. }) => Fault::Passing(error.cause.to_string()),
            cause => Fault::Lasting(cause.to_string()),
        })
    }

    async fn patiently<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Ok(result) = timeout(PATIENCE, &mut work).await {
            return result;
        }
        self.fail(format!("it is still loading after {PATIENCE:?}"))
            .await;
        work.await
    }

    async fn read(&self) -> Result<Module, String> {
        let (spec, origin) = (self.document.spec.clone(), self.origin.clone());
        read_aside(move || -> Result<_, Box<dyn std::error::Error>> {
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
