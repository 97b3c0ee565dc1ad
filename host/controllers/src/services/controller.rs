//! Watches workloads and Services, and queues those that may be out of step.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::time::{DelayQueue, delay_queue};
use usher_cluster::{Backoff, Cluster, ObjectName, Store};
use usher_contract::{InvalidPath, PathSet, Unknown, WorkloadKind};

use super::plan::{Step, made_for, plan};
use super::reconcile::{Reconciler, services};
use super::workload::{asked_type, is_inherited, kind_of, resources};
use crate::Leader;

/// How long a change waits, so that a burst of changes is handled once. It is
/// also how often a replica checks whether it leads.
const TICK: Duration = Duration::from_millis(250);
/// For a workload that stays out of step, such as one whose Service has been refused.
const BACKOFF: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(512));
const LONGEST_AFTER_ERROR: Duration = Duration::from_secs(60);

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
    reconciler: Reconciler,
    workload_paths: PathSet,
    service_paths: PathSet,
}

impl Controller {
    /// `types` are those of [`TYPES`](super::TYPES) that it may make.
    pub fn new(
        cluster: &Arc<Cluster>,
        leader: Leader,
        types: &[String],
    ) -> Result<Self, InvalidPath> {
        let paths = |own: &[&str]| PathSet::new(IDENTITY.iter().chain(own).copied(), None);
        Ok(Self {
            reconciler: Reconciler {
                cluster: Arc::clone(cluster),
                leader,
                types: types.to_vec(),
            },
            workload_paths: paths(&OF_WORKLOADS)?,
            service_paths: paths(&OF_SERVICES)?,
        })
    }

    /// Works for ever. A replica that does not lead watches nothing.
    pub async fn run(self) {
        loop {
            if self.reconciler.leader.is_leader() {
                self.lead().await;
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn lead(&self) {
        let (cluster, (sender, mut changed)) =
            (&self.reconciler.cluster, mpsc::unbounded_channel());
        let asks = |workload: &Value| asked_type(workload).is_some() && !is_inherited(workload);
        let watch = |(kind, resource)| {
            (
                kind,
                Store::filtered(
                    cluster,
                    resource,
                    &self.workload_paths,
                    asks,
                    sender.clone(),
                ),
            )
        };
        let mut term = Term {
            reconciler: &self.reconciler,
            workloads: resources().map(watch).collect(),
            services: Store::filtered(cluster, services(), &self.service_paths, |_| true, sender),
            queue: DelayQueue::new(),
            queued: HashMap::new(),
        };
        while self.reconciler.leader.is_leader() {
            tokio::select! {
                Some(name) = changed.recv() => term.enqueue(name),
                Some(due) = term.queue.next() => term.process(due.into_inner()).await,
                () = tokio::time::sleep(TICK) => {}
            }
        }
    }
}

/// What a replica knows while it leads.
struct Term<'a> {
    reconciler: &'a Reconciler,
    workloads: BTreeMap<WorkloadKind, Store>,
    services: Store,
    /// A Service has the name of its workload, so one name stands for both.
    queue: DelayQueue<ObjectName>,
    /// Each queued name's entry, and its backoff if it has been tried since it last changed.
    queued: HashMap<ObjectName, (delay_queue::Key, Option<Backoff>)>,
}

impl Term<'_> {
    fn enqueue(&mut self, name: ObjectName) {
        let mut due = Instant::now() + TICK;
        if let Some((entry, _)) = self.queued.remove(&name) {
            due = due.min(self.queue.remove(&entry).deadline());
        }
        self.queued
            .insert(name.clone(), (self.queue.insert_at(name, due), None));
    }

    async fn process(&mut self, name: ObjectName) {
        // Admission requests share this thread.
        tokio::task::yield_now().await;
        let backoff = self.queued.remove(&name).and_then(|(_, backoff)| backoff);
        let (mut is_in_step, mut has_failed) = (true, false);
        for &kind in self.workloads.keys() {
            let outcome = match self.is_out_of_step(kind, &name) {
                Ok(false) => continue,
                Ok(true) => self.reconciler.reconcile(kind, &name).await,
                Err(_) => Ok(false),
            };
            if let (Err(error), None) = (&outcome, &backoff) {
                let (kind, namespace, name) = (kind.name(), &name.namespace, &name.name);
                let error = error.to_string();
                tracing::warn!(
                    kind,
                    namespace,
                    name,
                    error,
                    "cannot keep a workload's Service"
                );
            }
            is_in_step = false;
            has_failed |= outcome != Ok(true);
        }
        // A success is checked again too, until the stores show that it has had its effect.
        if !is_in_step {
            let mut backoff = backoff.unwrap_or(BACKOFF);
            let delay = backoff.next_delay();
            let delay = if has_failed {
                delay.min(LONGEST_AFTER_ERROR)
            } else {
                delay
            };
            self.queued.insert(
                name.clone(),
                (self.queue.insert(name, delay), Some(backoff)),
            );
        }
    }

    /// Judges by the stores. An error means that one that is needed has not been listed.
    fn is_out_of_step(
        &self,
        kind: WorkloadKind,
        ObjectName { namespace, name }: &ObjectName,
    ) -> Result<bool, Unknown> {
        let service = self.services.get(namespace, name)?;
        let is_owner = service.as_deref().and_then(made_for).and_then(kind_of) == Some(kind);
        match self.workloads[&kind].get(namespace, name) {
            Ok(Some(workload)) => {
                Ok(plan(&workload, service.as_deref(), &self.reconciler.types) != Step::Nothing)
            }
            // A kind that cannot be listed does not hold up the others.
            _ if !is_owner => Ok(false),
            // The workload no longer asks for its Service, or is gone.
            absent => absent.map(|_| true),
        }
    }
}
