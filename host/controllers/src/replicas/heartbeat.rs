//! Keeps this replica's Lease current, and removes it at the end.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use usher_cluster::{ApiError, Cluster, ObjectApi};
use usher_server::Handle;

use super::{LABEL, LIFETIME, OwnReport, silence};
use crate::last_error::LastError;
use crate::{Installation, leader, text};

/// How soon a change is written.
const TICK: Duration = Duration::from_millis(100);
const RENEW: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(3);
const LEAVE_LIMIT: Duration = Duration::from_secs(2);

/// Publishes this replica's report for as long as it is held.
pub struct Heartbeat {
    lease: Arc<Lease>,
    task: AbortOnDropHandle<()>,
}

struct Lease {
    cluster: Arc<Cluster>,
    installation: Installation,
    object: ObjectApi,
}

impl Heartbeat {
    pub fn start(
        cluster: Arc<Cluster>,
        installation: Installation,
        server: Arc<Handle>,
        report: OwnReport,
    ) -> Self {
        let suffix = format!("replica-{:016x}", RandomState::new().hash_one(()));
        let name = installation.name_with(&suffix);
        let lease = Arc::new(Lease {
            object: cluster.object(&leader::leases(), &installation.namespace, &name),
            cluster,
            installation,
        });
        report.update(|report| {
            report.name = leader::host_name();
            report.version = env!("CARGO_PKG_VERSION").to_owned();
        });
        let task = AbortOnDropHandle::new(tokio::spawn(Arc::clone(&lease).keep(server, report)));
        Self { lease, task }
    }

    /// Tells the others at once that this replica has gone. If that fails, the Lease expires.
    pub async fn stop(self) {
        self.task.abort();
        let _ = timeout(LEAVE_LIMIT, self.lease.object.delete_any()).await;
    }
}

impl Lease {
    async fn keep(self: Arc<Self>, server: Arc<Handle>, report: OwnReport) {
        let (mut last_error, mut changes) = (LastError::default(), report.0.subscribe());
        let (mut seen, mut due, mut is_swept) = (None, Instant::now(), false);
        loop {
            let now = (
                server.readiness().why_unready(),
                server.certificate_expiry(),
            );
            if seen.replace(now) != Some(now) {
                report.update(|report| {
                    report.unready = now.0.map(|reason| reason.to_string());
                    report.certificate_expiry = now.1;
                    report.is_stopping = server.is_shutting_down();
                });
            }
            if changes.has_changed().unwrap_or(false) || Instant::now() >= due {
                let text = json!(*changes.borrow_and_update()).to_string();
                let task = "tell the other replicas and `usher status` of this one, in a Lease";
                let is_written = last_error.record(task, self.write(text).await) == Some(true);
                due = Instant::now() + if is_written { RENEW } else { RETRY };
                is_swept = is_swept || (is_written && self.sweep().await.is_ok());
            }
            sleep(TICK).await;
        }
    }

    async fn write(&self, report: String) -> Result<bool, ApiError> {
        let mut lease = match self.object.get().await? {
            Some(stored) => stored,
            None => {
                let metadata =
                    (self.installation).metadata(&self.cluster, self.object.name(), LABEL);
                json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata.await})
            }
        };
        lease["metadata"]["annotations"][LABEL] = report.into();
        lease["spec"] = json!({
            "holderIdentity": leader::host_name(),
            "leaseDurationSeconds": LIFETIME.as_secs(),
            "renewTime": format!("{:.6}", jiff::Timestamp::now()),
        });
        self.object.write(&lease).await
    }

    /// Deletes the Leases of replicas that were killed.
    async fn sweep(&self) -> Result<(), ApiError> {
        let (resource, namespace) = (leader::leases(), &self.installation.namespace);
        let leases = self.installation.list(&self.cluster, &resource, LABEL);
        for lease in leases.await?.iter().filter(|it| silence(it) > LIFETIME) {
            let name = text(&lease["metadata"]["name"]);
            (self
                .cluster
                .object(&resource, namespace, name)
                .delete(lease))
            .await?;
        }
        Ok(())
    }
}
