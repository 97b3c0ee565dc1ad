//! Writes the status of Policy objects.
//!
//! Replicas can rightly disagree: one that started after a bad change has no
//! last good version. So each writes when its own report changes, and never
//! just because another has written something else.

use std::collections::BTreeMap;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use usher_cluster::Feed;
use usher_loader::API_VERSION;

use crate::crd::PLURAL;
use crate::objects;
use crate::status::{Report, Status};
use crate::wanted::Id;

const RECHECK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(3);
const PATCH_TIMEOUT: Duration = Duration::from_secs(10);

type Reports = BTreeMap<Id, Report>;

pub(crate) struct Writer {
    reports: watch::Sender<Reports>,
    _task: AbortOnDropHandle<()>,
}

impl Writer {
    pub fn start(client: kube::Client, feed: Feed) -> Self {
        let (reports, receiver) = watch::channel(Reports::new());
        let task = Task {
            client,
            feed,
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
    client: kube::Client,
    feed: Feed,
    /// What each object's status has said, by this replica's hand or another's.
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
        for object in self.feed.objects().unwrap_or_default() {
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
                false => self.patch(&id.name, &object, &status).await,
            };
            match written {
                Ok(true) => drop(self.delivered.insert(id, report)),
                Ok(false) => {}
                Err(error) => failure = Some(error),
            }
        }
        failure
    }

    /// False if the object has changed or gone since the watch saw it.
    async fn patch(&self, name: &str, object: &Value, status: &Status) -> Result<bool, String> {
        let version = &object["metadata"]["resourceVersion"];
        let patch = json!({"metadata": {"resourceVersion": version}, "status": status});
        let path = format!("/apis/{API_VERSION}/{PLURAL}/{name}/status?fieldManager=usher");
        let request = Request::patch(path)
            .header(CONTENT_TYPE, "application/merge-patch+json")
            .body(patch.to_string().into_bytes().into())
            .map_err(|error| error.to_string())?;
        let response = timeout(PATCH_TIMEOUT, self.client.send(request)).await;
        let response = response.map_err(|_| "the API server did not answer in time")?;
        match response.map_err(|error| error.to_string())?.status() {
            StatusCode::OK => Ok(true),
            StatusCode::CONFLICT | StatusCode::NOT_FOUND => Ok(false),
            status => Err(format!("the API server answered {status}")),
        }
    }
}
