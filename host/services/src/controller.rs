//! Watches workloads and Services, and finds those that are out of step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use usher_cluster::{Cluster, Feed};
use usher_contract::{InvalidPath, PathSet, WorkloadKind};
use usher_install::Leader;

use crate::plan::{Step, made_for, plan};
use crate::reconcile::{Key, Reconciler, digest};
use crate::text;
use crate::workload::{KINDS, asked_type, is_inherited, kind_of};

/// The least time between passes, which gathers a burst of changes into one.
const TICK: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);

const IDENTITY: [&str; 6] = [
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/ownerReferences",
    "/metadata/deletionTimestamp",
];
const OF_WORKLOADS: [&str; 6] = [
    "/apiVersion",
    "/metadata/annotations/usher.dev~1service",
    "/spec/selector",
    "/spec/template/spec/containers/*/ports",
    "/spec/template/spec/initContainers/*/ports",
    "/spec/template/spec/initContainers/*/restartPolicy",
];
const OF_SERVICES: [&str; 4] = [
    "/metadata/labels/app.kubernetes.io~1managed-by",
    "/spec/type",
    "/spec/selector",
    "/spec/ports",
];

/// Keeps the Services that workloads ask for, while this replica leads.
pub struct Controller {
    cluster: Arc<Cluster>,
    reconciler: Reconciler,
    workload_paths: PathSet,
    service_paths: PathSet,
}

impl Controller {
    /// `types` are those of [`TYPES`](crate::TYPES) that it may make.
    pub fn new(
        cluster: &Arc<Cluster>,
        leader: Leader,
        types: &[String],
    ) -> Result<Self, InvalidPath> {
        let paths = |own: &[&str]| PathSet::new(IDENTITY.iter().chain(own).copied(), None);
        Ok(Self {
            cluster: Arc::clone(cluster),
            reconciler: Reconciler {
                client: cluster.client(),
                leader,
                types: types.to_vec(),
            },
            workload_paths: paths(&OF_WORKLOADS)?,
            service_paths: paths(&OF_SERVICES)?,
        })
    }

    /// Works for ever. A replica that does not lead watches nothing.
    pub async fn run(self) {
        let mut term = None;
        loop {
            if self.reconciler.leader.is_leader() {
                let term = term.get_or_insert_with(|| self.watch());
                term.pass(&self.reconciler).await;
            } else {
                term = None;
            }
            tokio::time::sleep(TICK).await;
        }
    }

    fn watch(&self) -> Term {
        let asks = |workload: &Value| asked_type(workload).is_some() && !is_inherited(workload);
        let workloads = KINDS.map(|(kind, version, plural)| {
            let (resource, paths) = ([version, kind.name(), plural], &self.workload_paths);
            (kind, Feed::everywhere(&self.cluster, resource, paths, asks))
        });
        let resource = ["v1", "Service", "services"];
        Term {
            workloads: workloads.into(),
            services: Feed::everywhere(&self.cluster, resource, &self.service_paths, |_| true),
            attempts: BTreeMap::new(),
        }
    }
}

/// What a replica knows while it leads.
struct Term {
    workloads: BTreeMap<WorkloadKind, Feed>,
    services: Feed,
    attempts: BTreeMap<Key, Attempt>,
}

/// The last try at a workload that looked out of step.
struct Attempt {
    /// A digest of the workload and Service as they were cached.
    seen: u64,
    repeats: u32,
    due: Instant,
}

impl Attempt {
    fn is_due(&self) -> bool {
        self.due <= Instant::now()
    }
}

impl Term {
    async fn pass(&mut self, reconciler: &Reconciler) {
        let changed = self.services.has_changed() || self.workloads.values().any(Feed::has_changed);
        if !changed && !self.attempts.values().any(Attempt::is_due) {
            return;
        }
        let Some(keys) = self.keys().await else {
            return;
        };
        let mut earlier = std::mem::take(&mut self.attempts);
        for key in keys {
            // Admission requests share this thread.
            tokio::task::yield_now().await;
            let Some(seen) = self.out_of_step(&key, &reconciler.types) else {
                continue;
            };
            let attempt = match earlier.remove(&key).filter(|last| last.seen == seen) {
                Some(last) if !last.is_due() => last,
                last => attempt(reconciler, &key, seen, last.map_or(0, |it| it.repeats)).await,
            };
            self.attempts.insert(key, attempt);
        }
    }

    /// The workloads that ask for a Service or have one, once Services are listed.
    async fn keys(&mut self) -> Option<BTreeSet<Key>> {
        let key = |kind, object: &Value| Key {
            kind,
            namespace: text(&object["metadata"]["namespace"]).to_owned(),
            name: text(&object["metadata"]["name"]).to_owned(),
        };
        let mut keys = BTreeSet::new();
        for (kind, feed) in &mut self.workloads {
            // A kind that cannot be listed does not hold up the others.
            feed.visit(|workload| keys.extend([key(*kind, workload)]))
                .await;
        }
        let own = |service: &Value| {
            let kind = made_for(service).and_then(kind_of);
            keys.extend(kind.map(|kind| key(kind, service)));
        };
        self.services.visit(own).await.then_some(keys)
    }

    /// A digest of the two objects, unless they are known to need nothing.
    fn out_of_step(&self, key: &Key, types: &[String]) -> Option<u64> {
        let workload = self
            .workloads
            .get(&key.kind)?
            .get(&key.namespace, &key.name)
            .ok()?;
        let service = self.services.get(&key.namespace, &key.name).ok()?;
        let step = (workload.as_deref()).map(|it| plan(it, service.as_deref(), types));
        (step != Some(Step::Nothing)).then(|| digest((workload, service)))
    }
}

async fn attempt(reconciler: &Reconciler, key: &Key, seen: u64, repeats: u32) -> Attempt {
    let outcome = match reconciler.leader.is_leader() {
        true => reconciler.reconcile(key).await,
        false => Ok(false),
    };
    if let (Err(error), 0) = (&outcome, repeats) {
        let (kind, namespace, name) = (key.kind.name(), &key.namespace, &key.name);
        let error = error.to_string();
        tracing::warn!(
            kind,
            namespace,
            name,
            error,
            "cannot keep a workload's Service"
        );
    }
    // Success is checked again too: a change that is undone between two passes
    // leaves the caches looking as they did.
    let delay = match outcome {
        Ok(true) => Duration::from_secs(2 << repeats.min(8)),
        _ => SLOWEST_RETRY.min(Duration::from_secs(1 << repeats.min(8))),
    };
    Attempt {
        seen,
        repeats: repeats.saturating_add(1),
        due: Instant::now() + delay,
    }
}
