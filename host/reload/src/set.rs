//! All the slots, and which of each name is in force.

use std::collections::BTreeMap;
use std::sync::Arc;

use usher_loader::Loaded;
use usher_pipeline::Policy;

use crate::load::Loads;
use crate::slot::Slot;
use crate::wanted::{Id, Wanted};

#[derive(Default)]
pub(crate) struct Set {
    /// A configured policy stays loaded while an object overrides it, so that
    /// it is there at once when the object is deleted or does not load.
    pub slots: BTreeMap<Id, Slot>,
    /// Each unwanted slot waits for those that were added in the same change,
    /// so that renaming a policy leaves no gap.
    leaving: BTreeMap<Id, Vec<Id>>,
}

/// What stands under one name.
#[derive(Default)]
pub(crate) struct Choice {
    pub loaded: Option<Loaded>,
    stand_in: Option<Arc<Policy>>,
    /// A version that would have won has failed to load.
    pub passed_over: bool,
    /// Whose version `loaded` is.
    pub from: Option<Id>,
}

impl Choice {
    pub fn policy(&self) -> Option<&Arc<Policy>> {
        let loaded = self.loaded.as_ref().map(|loaded| &loaded.policy);
        loaded.or(self.stand_in.as_ref())
    }

    /// What runs until this choice's caches sync: what ran before, unless the key is new.
    pub fn meanwhile(&self, running: &Arc<Policy>) -> Option<Arc<Policy>> {
        let spec = self.policy()?.spec();
        if spec.signature.is_none() || spec.signature == running.spec().signature {
            return Some(Arc::clone(running));
        }
        let cause = "its signed version waits for its caches to sync".to_owned();
        Some(Arc::new(Policy::unloaded(
            running.name(),
            spec.clone(),
            cause,
        )))
    }
}

impl Set {
    /// Starts to load whatever is new or different.
    pub fn want(&mut self, all: BTreeMap<Id, Wanted>, loads: &Loads) {
        let is_new = |id: &&Id| !self.slots.contains_key(id);
        let added: Vec<Id> = all.keys().filter(is_new).cloned().collect();
        self.leaving.retain(|id, _| !all.contains_key(id));
        for id in self.slots.keys().filter(|id| !all.contains_key(id)) {
            (self.leaving.entry(id.clone())).or_insert_with(|| added.clone());
        }
        for (id, wanted) in all {
            match self.slots.get_mut(&id) {
                Some(slot) => slot.want(wanted, loads),
                None => {
                    let slot = Slot::new(&id.name, wanted, loads);
                    self.slots.insert(id, slot);
                }
            }
        }
    }

    /// Takes in finished loads and drops what may go. Says whether there was any.
    pub fn poll(&mut self) -> bool {
        let mut changed = false;
        for slot in self.slots.values_mut() {
            changed |= slot.poll();
        }
        self.leaving.retain(|id, successors| {
            let is_due = |id| (self.slots.get(id)).is_some_and(|slot| slot.loading || slot.is_news);
            let stays = successors.iter().any(is_due);
            changed |= !stays && self.slots.remove(id).is_some();
            stays
        });
        changed
    }

    pub fn is_loading(&self) -> bool {
        self.slots.values().any(|slot| slot.loading)
    }

    /// For each name, the first version that has loaded, or else the first stand-in.
    pub fn choose(&self) -> BTreeMap<String, Choice> {
        let mut slots: Vec<_> = self.slots.iter().collect();
        slots.sort_by_key(|(id, _)| self.leaving.contains_key(id));
        let mut choices = BTreeMap::<_, Choice>::new();
        for (id, slot) in slots {
            if slot.good.is_none() && slot.failure.is_none() {
                continue;
            }
            let choice = choices.entry(id.name.clone()).or_default();
            if choice.loaded.is_none() {
                choice.passed_over |= slot.failure.is_some();
                choice.loaded.clone_from(&slot.good);
                choice.from = Some(id.clone());
                choice.stand_in = choice.stand_in.take().or(slot.stand_in.clone());
            }
        }
        choices
    }
}
