//! Turns the changes to all workload kinds into changes to the folded list.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use serde::Serialize;
use usher_cluster::WatchEvent;
use usher_kubernetes::workloads::{WorkloadType, WorkloadTypes};

use crate::{Id, Inventory, Summary};

/// Each kind has its own watch, so a Pod can arrive before its owner, and it
/// outlives a deleted one for a moment. Neither deserves a row.
const ORPHAN_GRACE: Duration = Duration::from_secs(10);

/// As in a Kubernetes watch.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum EventType {
    Added,
    Modified,
    Deleted,
}

/// A change to the list. A deletion carries the row as it last was.
pub type Event = (EventType, Summary);

/// The list as it is, and as it was last reported.
pub struct Tracker {
    inventory: Inventory,
    shown: BTreeMap<Id, Summary>,
    /// For each kind that is being listed, what has yet to be seen again.
    unseen: HashMap<WorkloadType, HashSet<Id>>,
    /// The kinds that have been listed or refused.
    settled: BTreeSet<WorkloadType>,
    orphaned_at: HashMap<Id, Instant>,
    has_started: bool,
}

impl Tracker {
    pub fn new(types: &WorkloadTypes) -> Self {
        Self {
            inventory: Inventory::new(types),
            shown: BTreeMap::new(),
            unseen: HashMap::new(),
            settled: BTreeSet::new(),
            orphaned_at: HashMap::new(),
            has_started: false,
        }
    }

    /// Whether the first list has been reported. It waits for every kind.
    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// Takes in a change, and returns what it does to the list.
    pub fn apply(&mut self, kind: WorkloadType, change: WatchEvent, now: Instant) -> Vec<Event> {
        let touched = self.record(kind, change);
        if self.has_started {
            return touched
                .iter()
                .flat_map(|id| self.reconcile(id, now))
                .collect();
        }
        if self.settled.len() < self.inventory.owners.types().all().count() {
            return Vec::new();
        }
        self.has_started = true;
        let rows = self
            .inventory
            .tops()
            .map(|row| (row.id.clone(), row.clone()));
        self.shown = rows.collect();
        let added = |row: &Summary| (EventType::Added, row.clone());
        self.shown.values().map(added).collect()
    }

    /// Finds what has gained or lost an owner without itself changing. Call it now and then.
    pub fn sweep(&mut self, now: Instant) -> Vec<Event> {
        if !self.has_started {
            return Vec::new();
        }
        let has_moved = |id: &&Id| {
            self.inventory.is_top(id) != self.shown.contains_key(id)
                || self.orphaned_at.contains_key(id)
        };
        let moved: Vec<Id> = self
            .inventory
            .all
            .keys()
            .filter(has_moved)
            .cloned()
            .collect();
        moved
            .iter()
            .flat_map(|id| self.reconcile(id, now))
            .collect()
    }

    fn record(&mut self, kind: WorkloadType, change: WatchEvent) -> Vec<Id> {
        let mut gone = Vec::new();
        match change {
            WatchEvent::Put(object) => {
                let id = self.inventory.insert(&object);
                if let (Some(id), Some(unseen)) = (&id, self.unseen.get_mut(&kind)) {
                    unseen.remove(id);
                }
                return Vec::from_iter(id);
            }
            WatchEvent::Deleted(object) => {
                gone.extend(Id::of(&object, self.inventory.owners.types()))
            }
            WatchEvent::Listing => {
                let known = self.inventory.all.keys().filter(|id| id.kind == kind);
                let known = known.cloned().collect();
                self.unseen.insert(kind, known);
            }
            WatchEvent::Listed => {
                self.settled.insert(kind.clone());
                gone.extend(self.unseen.remove(&kind).into_iter().flatten());
            }
            // What can no longer be seen has not been deleted.
            WatchEvent::Refused(_) => drop(self.settled.insert(kind)),
            WatchEvent::Interrupted(_) | WatchEvent::Resumed => {}
        }
        gone.sort();
        gone.iter().for_each(|id| self.inventory.remove(id));
        gone
    }

    fn deserves_row(&mut self, id: &Id, now: Instant) -> bool {
        let is_top = self.inventory.all.contains_key(id) && self.inventory.is_top(id);
        if is_top && self.inventory.owners.names_owner(id) && !self.shown.contains_key(id) {
            let since = *self.orphaned_at.entry(id.clone()).or_insert(now);
            return now.duration_since(since) >= ORPHAN_GRACE;
        }
        self.orphaned_at.remove(id);
        is_top
    }

    fn reconcile(&mut self, id: &Id, now: Instant) -> Vec<Event> {
        let is_wanted = self.deserves_row(id, now);
        let row = self.inventory.all.get(id).filter(|_| is_wanted).cloned();
        let before = match &row {
            Some(row) => self.shown.insert(id.clone(), row.clone()),
            None => self.shown.remove(id),
        };
        match (before, row) {
            (Some(before), Some(row)) if before == row => Vec::new(),
            (Some(before), Some(row)) if before.uid == row.uid => vec![(EventType::Modified, row)],
            (before, row) => {
                let deleted = before.map(|before| (EventType::Deleted, before));
                deleted
                    .into_iter()
                    .chain(row.map(|row| (EventType::Added, row)))
                    .collect()
            }
        }
    }
}
