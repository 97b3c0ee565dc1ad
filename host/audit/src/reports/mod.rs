//! The periodic audit of a server, which writes one Report in each namespace.

mod report;
mod store;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use usher_cluster::{Cluster, ListError};
use usher_contract::{KindPattern, Phase};
use usher_inventory::Source;
use usher_pipeline::Pipeline;

use self::store::Store;
use crate::lookups::Settled;
use crate::{Coverage, Judge, Objects};

/// How often a replica that is not auditing asks whether it should be.
const STANDBY: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("the Report CRD (openreports.io/v1alpha1) is not installed")]
    NoCrd,
    #[error("a Report of that name exists, and is not labelled as managed by usher")]
    NotOurs,
    #[error(transparent)]
    List(#[from] ListError),
    #[error(transparent)]
    Api(Box<kube::Error>),
    #[error("the API server did not answer in time")]
    TimedOut,
}

/// Audits a cluster again and again.
pub struct Reporter {
    pub cluster: Arc<Cluster>,
    /// The name of each Report.
    pub name: String,
    /// The time from the end of one audit to the start of the next.
    pub interval: Duration,
    /// The policies in force, if this replica is ready and holds the Lease.
    pub duty: Box<dyn Fn() -> Option<Arc<Pipeline>> + Send>,
}

impl Reporter {
    /// Runs on a thread of its own, which gives way to those that admit.
    pub fn start(self) -> io::Result<()> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build()?;
        let thread = std::thread::Builder::new().name("usher-audit".to_owned());
        let run = move || {
            // Only on Linux is the priority the thread's and not the process's.
            if cfg!(target_os = "linux")
                && let Err(error) = rustix::process::setpriority_process(None, 15)
            {
                tracing::debug!(%error, "cannot lower the audit's priority");
            }
            runtime.block_on(self.run());
        };
        thread.spawn(run).map(drop)
    }

    async fn run(self) {
        loop {
            if (self.duty)().is_none() {
                tokio::time::sleep(STANDBY).await;
                continue;
            }
            if let Err(error) = self.audit().await {
                tracing::warn!(%error, "cannot audit the cluster");
            }
            tokio::time::sleep(self.interval).await;
        }
    }

    /// Takes one namespace at a time, so that memory does not grow with the cluster.
    async fn audit(&self) -> Result<(), Error> {
        let started = Instant::now();
        store::require_crd(&self.cluster.client()).await?;
        let (mut failures, mut unread) = (Vec::new(), std::collections::BTreeSet::new());
        let namespaces = self.namespaces().await?;
        for namespace in &namespaces {
            let Some(pipeline) = (self.duty)() else {
                return Ok(());
            };
            match self.audit_namespace(&pipeline, namespace).await {
                Ok(kinds) => unread.extend(kinds),
                Err(error) => failures.push((namespace, error)),
            }
        }
        if let Some((namespace, error)) = failures.first() {
            let failed = failures.len();
            tracing::warn!(namespace, %error, failed, "cannot bring a Report up to date");
        }
        if !unread.is_empty() {
            let kinds = Vec::from_iter(unread).join(", ");
            tracing::warn!(kinds, "the audit is partial: listing is forbidden");
        }
        let (namespaces, seconds) = (namespaces.len(), started.elapsed().as_secs());
        tracing::info!(namespaces, seconds, "audited the cluster");
        Ok(())
    }

    /// One that is being deleted takes no new Report, and its old one goes with it.
    async fn namespaces(&self) -> Result<Vec<String>, ListError> {
        let mut names = Vec::new();
        let keep = |namespace: Value| {
            let metadata = &namespace["metadata"];
            if metadata["deletionTimestamp"].is_null() {
                names.extend(metadata["name"].as_str().map(str::to_owned));
            }
        };
        let kind = KindPattern::exact("", "Namespace");
        self.cluster.list_all(&kind, None, keep).await?;
        Ok(names)
    }

    /// Returns the kinds that could not be listed.
    async fn audit_namespace(&self, all: &Pipeline, namespace: &str) -> Result<Vec<String>, Error> {
        let pipeline = all.only(Phase::Validate);
        let source = Source::live(Arc::clone(&self.cluster), all.workloads());
        let coverage = Coverage::of(&pipeline);
        let objects = Arc::new(Objects::read(&source, &coverage, Some(namespace), || ()).await?);
        let lookups = Settled {
            objects: Arc::clone(&objects),
            declared: Arc::clone(all.lookups()),
            gaps: source.gaps(),
        };
        let judge = Judge::new(&pipeline, Arc::new(lookups)).resting();
        let mut rows = Vec::new();
        for family in objects.families() {
            rows.extend(judge.audit(&family).await);
        }

        let unread: Vec<_> = source.gaps().into_iter().map(|gap| gap.kind).collect();
        let store = Store::new(self.cluster.client(), namespace, &self.name);
        let stored = store.get().await?;
        if stored.as_ref().is_some_and(|old| !report::is_ours(old)) {
            return Err(Error::NotOurs);
        }
        let wanted = report::updated(&self.name, stored.as_ref(), &rows, &unread);
        if wanted != stored && (self.duty)().is_some() {
            store.put(wanted).await?;
        }
        Ok(unread)
    }
}
