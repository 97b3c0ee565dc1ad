//! Writes the status of Policy objects.
//!
//! Replicas can rightly disagree: one may be unable to pull a module that another
//! has. So each writes when its own report changes, and never
//! just because another has written something else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use usher_cluster::{Cluster, Store};

use crate::reload::crd;
use crate::reload::objects;
use crate::reload::status::{Report, Status};
use crate::reload::wanted::Id;

const RECHECK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(3);

type Reports = BTreeMap<Id, Report>;

pub(crate) struct StatusWriter {
    reports: watch::Sender<Reports>,
    _task: AbortOnDropHandle<()>,
}

impl StatusWriter {
    pub fn start(cluster: Arc<Cluster>, store: Store) -> Self {
        let (reports, receiver) = watch::channel(Reports::new());
        let task = Task {
            cluster,
            store,
            delivered: Reports::new(),
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(task.run(receiver)));
        Self { reports, _task }
    }

    pub fn send(&self, reports: Reports) {
        self.reports.send_replace(reports);
    }
}

struct Task {
    cluster: Arc<Cluster>,
    store: Store,
    /// The last report that each object's status was seen to match, whichever replica wrote it.
    delivered: Reports,
}

impl Task {
    async fn run(mut self, mut reports: watch::Receiver<Reports>) {
        let mut logged = None;
        loop {
            let latest = reports.borrow_and_update().clone();
            let failure = self.deliver(latest).await;
            if let Some(error) = &failure {
                if failure != logged {
                    tracing::warn!(error, "cannot write the status of a Policy");
                }
                sleep(RETRY).await;
            }
            logged = failure;
            let _ = timeout(RECHECK, reports.changed()).await;
        }
    }

    /// Writes what is due, and returns the last error.
    async fn deliver(&mut self, mut reports: Reports) -> Option<String> {
        self.delivered.retain(|id, _| reports.contains_key(id));
        let mut failure = None;
        for object in self.store.objects().unwrap_or_default() {
            let (id, generation) = (objects::id(&object), objects::generation(&object));
            let Some(report) = reports.remove(&id).filter(|r| r.generation == generation) else {
                continue;
            };
            let stored = Status::deserialize(&object["status"]).unwrap_or_default();
            if stored.observed_generation == generation && self.delivered.get(&id) == Some(&report)
            {
                continue;
            }
            let status = report.status(&stored);
            let written = match status == stored {
                true => Ok(true),
                false => {
                    let api = self.cluster.object(&crd::resource(), "", &id.name);
                    api.write_status(&object, json!(status)).await
                }
            };
            match written {
                Ok(true) => drop(self.delivered.insert(id, report)),
                Ok(false) => {}
                Err(error) => failure = Some(error.to_string()),
            }
        }
        failure
    }
}
