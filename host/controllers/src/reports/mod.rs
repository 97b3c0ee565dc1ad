//! The periodic audit of a server, which writes one Report in each namespace.

mod report;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use usher_audit::{NamespaceAudit, audit_namespace};
use usher_cluster::{ApiError, Cluster, ListError, Resource};
use usher_contract::KindPattern;
use usher_pipeline::Pipeline;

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
    Api(#[from] ApiError),
    #[error("the Report changed while it was being written")]
    Conflict,
}

/// Audits a cluster again and again.
pub struct Reporter {
    pub cluster: Arc<Cluster>,
    /// The name of each Report.
    pub name: String,
    /// The time from the end of one audit to the start of the next.
    pub interval: Duration,
    /// The policies in force, if this replica is ready and holds the Lease.
    pub policies: Box<dyn Fn() -> Option<Arc<Pipeline>> + Send>,
}

impl Reporter {
    /// Runs on a thread of its own, which has a lower priority than those that answer requests.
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
            if (self.policies)().is_none() {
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
        let mut kind = KindPattern::exact("openreports.io", "Report");
        kind.version = Some("v1alpha1".to_owned());
        let reports = match self.cluster.discover(&kind).await {
            Err(ApiError::UnknownKind) => return Err(Error::NoCrd),
            resource => resource?,
        };
        let (mut failures, mut unread) = (Vec::new(), std::collections::BTreeSet::new());
        let namespaces = self.namespaces().await?;
        for namespace in &namespaces {
            let Some(pipeline) = (self.policies)() else {
                return Ok(());
            };
            match self.update(&reports, &pipeline, namespace).await {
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

    /// Leaves out terminating namespaces: they accept no new Report, and delete their old one.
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

    /// Brings one namespace's Report up to date, and returns the kinds that could not be listed.
    /// An audit that fails leaves the Report as it is.
    async fn update(
        &self,
        reports: &Resource,
        pipeline: &Pipeline,
        namespace: &str,
    ) -> Result<Vec<String>, Error> {
        let NamespaceAudit { rows, unread } =
            audit_namespace(&self.cluster, pipeline, namespace).await?;
        let object = self
            .cluster
            .object_with_retries(reports, namespace, &self.name);
        let stored = object.get().await?;
        if stored.as_ref().is_some_and(|old| !report::is_ours(old)) {
            return Err(Error::NotOurs);
        }
        let wanted = report::updated(&self.name, stored.as_ref(), &rows, &unread);
        let is_due = wanted != stored && (self.policies)().is_some();
        let is_current = match (wanted, stored) {
            (Some(wanted), _) if is_due => object.write(&wanted).await?,
            (None, Some(stored)) if is_due => object.delete(&stored).await?,
            _ => true,
        };
        is_current.then_some(unread).ok_or(Error::Conflict)
    }
}
