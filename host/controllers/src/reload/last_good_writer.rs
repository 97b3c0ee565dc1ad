//! Writes each version that loads to its ConfigMap, and deletes those of policies that have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use usher_cluster::ApiError;

use crate::last_error::LastError;
use crate::reload::config_maps;
use crate::reload::last_good::{Contents, LABEL, LastGood};
use crate::replicas::OwnReport;
use crate::text;

const RETRY: Duration = Duration::from_secs(3);
/// How long a version that has loaded waits to be stored before it takes effect.
const SAVE_LIMIT: Duration = Duration::from_secs(1);
/// A younger ConfigMap may be for a policy that only another replica has seen so far.
const LEFT_OVER_AFTER: SignedDuration = SignedDuration::from_secs(60);

enum Order {
    /// The sender is dropped after the first attempt.
    Save(String, Contents, oneshot::Sender<()>),
    KeepOnly(BTreeSet<String>),
}

/// Its work ends with the last clone.
#[derive(Clone)]
pub(crate) struct LastGoodWriter {
    pub store: LastGood,
    orders: mpsc::UnboundedSender<Order>,
}

impl LastGoodWriter {
    pub fn start(store: LastGood, report: OwnReport) -> Self {
        let (orders, receiver) = mpsc::unbounded_channel();
        let task = Task {
            store: store.clone(),
            due: BTreeMap::new(),
            kept: None,
            is_swept: false,
        };
        tokio::spawn(task.run(receiver, report));
        Self { store, orders }
    }

    /// Waits a moment for the write. If that fails, it is tried again in the background.
    pub async fn save(&self, name: String, contents: Contents) {
        let (tried, done) = oneshot::channel();
        let _ = self.orders.send(Order::Save(name, contents, tried));
        let _ = timeout(SAVE_LIMIT, done).await;
    }

    /// Deletes the ConfigMaps of any other name.
    pub fn keep_only(&self, names: BTreeSet<String>) {
        let _ = self.orders.send(Order::KeepOnly(names));
    }
}

struct Task {
    store: LastGood,
    /// What to write by name, or None to delete.
    due: BTreeMap<String, Option<Contents>>,
    kept: Option<BTreeSet<String>>,
    /// What was left over from before this replica started has been found.
    is_swept: bool,
}

impl Task {
    async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>, report: OwnReport) {
        let mut last_error = LastError::default();
        loop {
            let mut batch = Vec::new();
            if let Ok(0) = timeout(RETRY, orders.recv_many(&mut batch, usize::MAX)).await {
                return;
            }
            let waiting: Vec<_> = batch.into_iter().filter_map(|it| self.take(it)).collect();
            let outcome = self.write_due().await;
            drop(waiting);
            let outcome = outcome.and(self.sweep().await);
            report
                .update(|it| it.last_good_error = outcome.as_ref().err().map(ToString::to_string));
            last_error.record("keep the last good versions in ConfigMaps", outcome);
        }
    }

    fn take(&mut self, order: Order) -> Option<oneshot::Sender<()>> {
        match order {
            Order::Save(name, contents, tried) => {
                self.due.insert(name, Some(contents));
                return Some(tried);
            }
            Order::KeepOnly(names) => {
                let gone = self.kept.iter().flat_map(|kept| kept.difference(&names));
                self.due.extend(gone.map(|name| (name.clone(), None)));
                self.kept = Some(names);
            }
        }
        None
    }

    async fn write_due(&mut self) -> Result<(), ApiError> {
        let mut outcome = Ok(());
        for (name, contents) in std::mem::take(&mut self.due) {
            let written = match (&outcome, &contents) {
                // The rest would fail alike. Only a refusal of the contents is particular to one.
                (Err(error), _) if !is_about_contents(error) => Ok(false),
                (_, Some(contents)) => self.write(&name, contents).await,
                (_, None) => self.store.object(&name).delete_any().await.map(|()| true),
            };
            if written != Ok(true) {
                self.due.insert(name, contents);
            }
            outcome = written.map(drop).and(outcome);
        }
        outcome
    }

    /// False if another replica wrote first.
    async fn write(&self, name: &str, contents: &Contents) -> Result<bool, ApiError> {
        let object = self.store.object(name);
        let mut config_map = match object.get().await? {
            Some(stored) if !contents.should_replace(&stored) => return Ok(true),
            Some(stored) => stored,
            None => {
                let metadata = (self.store.installation).metadata(&self.store.cluster, name, LABEL);
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata.await})
            }
        };
        config_map["data"] = contents.data.clone();
        config_map["binaryData"] = contents.binary_data.clone();
        object.write(&config_map).await
    }

    /// Finds the versions of policies that were removed while no replica ran.
    async fn sweep(&mut self) -> Result<(), ApiError> {
        let Some(kept) = self.kept.as_ref().filter(|_| !self.is_swept) else {
            return Ok(());
        };
        let (
            LastGood {
                cluster,
                installation,
            },
            resource,
        ) = (&self.store, config_maps::resource());
        let is_old = |metadata: &Value| {
            let created = text(&metadata["creationTimestamp"]).parse();
            created.is_ok_and(|at| Timestamp::now().duration_since(at) > LEFT_OVER_AFTER)
        };
        for stored in installation.list(cluster, &resource, LABEL).await? {
            let name = text(&stored["metadata"]["name"]);
            if !kept.contains(name) && is_old(&stored["metadata"]) {
                self.due.entry(name.to_owned()).or_insert(None);
            }
        }
        self.is_swept = true;
        Ok(())
    }
}

fn is_about_contents(error: &ApiError) -> bool {
    matches!(error.status().map(u16::from), Some(413 | 422))
}
