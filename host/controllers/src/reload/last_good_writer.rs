//! Writes each version that loads to its ConfigMap, and deletes those of policies that have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use usher_cluster::ApiError;

use crate::last_error::LastError;
use crate::reload::config_maps;
use crate::reload::last_good::{Contents, LABEL, LastGood, is_of_an_object};
use crate::replicas::OwnReport;
use crate::text;

const RETRY: Duration = Duration::from_secs(3);
/// How often to compare the ConfigMaps with what runs.
const RECHECK: Duration = Duration::from_secs(20);
/// How long a version that has loaded waits to be stored before it takes effect.
const SAVE_LIMIT: Duration = Duration::from_secs(1);
/// A younger ConfigMap may be for a policy that only another replica has seen so far.
const LEFT_OVER_AFTER: SignedDuration = SignedDuration::from_secs(60);

/// Replicas that go on disagreeing undo each other's work only this often.
const MOST_CORRECTIONS: u8 = 3;

enum Order {
    /// The sender is dropped after the first attempt.
    Save(String, Contents, oneshot::Sender<()>),
    /// It is stored already, and is to be put back should it go.
    Remember(String, Contents),
    /// With whether the names take in the Policy objects.
    KeepOnly(BTreeSet<String>, bool),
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
            knows_objects: false,
            in_force: BTreeMap::new(),
            corrections: BTreeMap::new(),
            checked: None,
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

    /// Notes a version that came from its ConfigMap.
    pub fn remember(&self, name: String, contents: Contents) {
        let _ = self.orders.send(Order::Remember(name, contents));
    }

    /// Deletes the ConfigMaps of any other name. A replica that does not know the Policy objects leaves theirs.
    pub fn keep_only(&self, names: BTreeSet<String>, knows_objects: bool) {
        let _ = self.orders.send(Order::KeepOnly(names, knows_objects));
    }
}

struct Task {
    store: LastGood,
    /// What to write by name, or None to delete.
    due: BTreeMap<String, Option<Contents>>,
    kept: Option<BTreeSet<String>>,
    knows_objects: bool,
    in_force: BTreeMap<String, Contents>,
    /// How often each ConfigMap has been found wrong since this replica last changed it.
    corrections: BTreeMap<String, u8>,
    /// When the ConfigMaps were last listed.
    checked: Option<Instant>,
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
            let outcome = outcome.and(self.reconcile().await);
            report
                .update(|it| it.last_good_error = outcome.as_ref().err().map(ToString::to_string));
            last_error.record("keep the last good versions in ConfigMaps", outcome);
        }
    }

    fn take(&mut self, order: Order) -> Option<oneshot::Sender<()>> {
        match order {
            Order::Save(name, contents, tried) => {
                self.in_force.insert(name.clone(), contents.clone());
                self.corrections.remove(&name);
                if let Some(kept) = &mut self.kept {
                    kept.insert(name.clone());
                }
                self.due.insert(name, Some(contents));
                return Some(tried);
            }
            Order::Remember(name, contents) => drop(self.in_force.insert(name, contents)),
            Order::KeepOnly(names, knows_objects) => {
                self.knows_objects = knows_objects;
                let gone = self.kept.iter().flat_map(|kept| kept.difference(&names));
                for name in gone {
                    self.in_force.remove(name);
                    self.corrections.remove(name);
                    self.due.insert(name.clone(), None);
                }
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

    /// Finds the versions that are missing or left over, and those that a replica
    /// with an earlier configuration has written over.
    async fn reconcile(&mut self) -> Result<(), ApiError> {
        let is_due = self.checked.is_none_or(|at| at.elapsed() >= RECHECK);
        let Some(kept) = self.kept.as_ref().filter(|_| is_due) else {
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
        let mut missing: BTreeMap<_, _> = (self.in_force.iter())
            .map(|(name, it)| (&**name, it))
            .collect();
        for stored in installation.list(cluster, &resource, LABEL).await? {
            let name = text(&stored["metadata"]["name"]);
            let is_own = self.knows_objects || !is_of_an_object(&stored);
            let correction = match missing.remove(name) {
                Some(own) if own.should_replace(&stored) => Some(own.clone()),
                _ if is_own && !kept.contains(name) && is_old(&stored["metadata"]) => None,
                _ => continue,
            };
            let count = self.corrections.entry(name.to_owned()).or_default();
            if *count < MOST_CORRECTIONS {
                *count += 1;
                self.due.entry(name.to_owned()).or_insert(correction);
            }
        }
        for (name, contents) in missing {
            self.due.insert(name.to_owned(), Some(contents.clone()));
        }
        self.checked = Some(Instant::now());
        Ok(())
    }
}

fn is_about_contents(error: &ApiError) -> bool {
    matches!(error.status().map(u16::from), Some(413 | 422))
}
