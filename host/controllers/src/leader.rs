//! Picks one replica for the work that only one should do.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use usher_cluster::{ApiError, Cluster, ObjectApi, Resource};

use crate::last_error::LastError;

/// How long the others wait for a Lease that has stopped changing.
const LEASE: Duration = Duration::from_secs(15);
/// How long a renewal lets its holder act. The rest of [`LEASE`] is for the
/// requests that it has in flight.
const TERM: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);
const RELEASE_LIMIT: Duration = Duration::from_secs(3);

pub(crate) fn leases() -> Resource {
    Resource::namespaced("coordination.k8s.io/v1", "Lease", "leases")
}

/// The Pod's name or, on the host's network, the node's.
pub(crate) fn host_name() -> String {
    std::env::var("HOSTNAME").unwrap_or_else(|_| "usher".to_owned())
}

/// This replica's part in an election. It leaves the election when the last clone is dropped.
#[derive(Clone)]
pub struct Leader {
    term_end: watch::Receiver<Option<Instant>>,
    resign: mpsc::Sender<()>,
}

impl Leader {
    /// Competes for the Lease of this name, in the background.
    pub fn start(cluster: &Cluster, namespace: &str, lease_name: &str) -> Self {
        let (term, term_end) = watch::channel(None);
        let (resign, resigned) = mpsc::channel(1);
        let candidate = Candidate {
            lease: cluster.object(&leases(), namespace, lease_name),
            identity: format!("{}_{:016x}", host_name(), RandomState::new().hash_one(())),
            seen: (Value::Null, Instant::now()),
            term,
        };
        tokio::spawn(candidate.run(resigned));
        Self { term_end, resign }
    }

    /// Whether this replica may act now. Ask before each write: the answer
    /// lapses by the clock, even while a renewal hangs.
    pub fn is_leader(&self) -> bool {
        (self.term_end.borrow()).is_some_and(|end| Instant::now() < end)
    }

    /// Leaves the election, and frees the Lease so that another need not wait for it.
    pub async fn release(&self) {
        let _ = self.resign.try_send(());
        self.resign.closed().await;
    }
}

struct Candidate {
    lease: ObjectApi,
    identity: String,
    /// The Lease's spec, and since when it has been so. Replicas' clocks may
    /// differ, so the times written in it are never compared with ours.
    seen: (Value, Instant),
    term: watch::Sender<Option<Instant>>,
}

impl Candidate {
    async fn run(mut self, mut resigned: mpsc::Receiver<()>) {
        tokio::select! {
            () = self.compete() => {}
            _ = resigned.recv() => {}
        }
        self.set_term(None);
        let outcome = tokio::time::timeout(RELEASE_LIMIT, self.release()).await;
        if let Err(error) = outcome.unwrap_or(Err(ApiError::TimedOut)) {
            tracing::warn!(%error, "cannot release the Lease; it will expire");
        }
    }

    async fn compete(&mut self) {
        let task = format!("stand for the Lease {}", self.lease.name());
        let mut last_error = LastError::default();
        loop {
            let started = Instant::now();
            let term_end = match last_error.record(&task, self.claim().await) {
                Some(held) => held.then(|| started + TERM),
                None => self.term.borrow().filter(|end| Instant::now() < *end),
            };
            self.set_term(term_end);
            tokio::time::sleep(RETRY).await;
        }
    }

    fn set_term(&self, end: Option<Instant>) {
        let (lease, identity) = (self.lease.name(), &self.identity);
        match (self.term.send_replace(end), end) {
            (None, Some(_)) => tracing::info!(lease, identity, "leading"),
            (Some(_), None) => tracing::info!(lease, identity, "no longer leading"),
            _ => {}
        }
    }

    /// Takes or renews the Lease. Of two that try at once, one meets a conflict.
    async fn claim(&mut self) -> Result<bool, ApiError> {
        let mut lease = self.lease.get().await?.unwrap_or_else(|| {
            // The holder of a deleted Lease may still be acting, so its last spec must expire
            // first.
            json!({
                "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
                "metadata": {"name": self.lease.name()}, "spec": self.seen.0,
            })
        });
        let spec = &mut lease["spec"];
        if *spec != self.seen.0 {
            self.seen = (spec.clone(), Instant::now());
        }
        let now = json!(format!("{:.6}", jiff::Timestamp::now()));
        if spec["holderIdentity"] != self.identity {
            if !is_free(spec, self.seen.1.elapsed()) {
                return Ok(false);
            }
            let transitions = spec["leaseTransitions"].as_i64();
            spec["leaseTransitions"] = json!(transitions.map_or(0, |count| count + 1));
            spec["holderIdentity"] = json!(self.identity);
            spec["acquireTime"] = now.clone();
        }
        spec["leaseDurationSeconds"] = json!(LEASE.as_secs());
        spec["renewTime"] = now;
        self.lease.write(&lease).await
    }

    /// A renewal that was cut short may still land, so a conflict is tried again.
    async fn release(&self) -> Result<(), ApiError> {
        while let Some(mut lease) = self.lease.get().await?
            && lease["spec"]["holderIdentity"] == self.identity
        {
            lease["spec"]["holderIdentity"] = Value::Null;
            if self.lease.write(&lease).await? {
                break;
            }
        }
        Ok(())
    }
}

fn is_free(spec: &Value, unchanged_for: Duration) -> bool {
    let duration = spec["leaseDurationSeconds"].as_u64();
    spec["holderIdentity"].as_str().is_none_or(str::is_empty)
        || unchanged_for >= duration.map_or(LEASE, Duration::from_secs)
}
