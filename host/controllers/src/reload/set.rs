//! All the slots, and which of each name is in force.

use std::collections::BTreeMap;
use std::sync::Arc;

use usher_loader::Loaded;
use usher_pipeline::Policy;

use crate::reload::load::Loads;
use crate::reload::slot::Slot;
use crate::reload::wanted::{Id, Wanted};

#[derive(Default)]
pub(crate) struct Set {
    /// A configured policy stays loaded while an object overrides it, so that
    /// it is there at once when the object is deleted or does not load.
    pub slots: BTreeMap<Id, Slot>,
    /// Each unwanted slot waits for those that were added in the same change,
    /// so that renaming a policy leaves no gap.
    leaving: BTreeMap<Id, Vec<Id>>,
}

/// The version of a policy that is in force under one name.
#[derive(Default)]
pub(crate) struct Choice {
    pub loaded: Option<Loaded>,
    placeholder: Option<Arc<Policy>>,
    /// A newer or overriding version has failed to load.
    pub has_failed_override: bool,
    /// The slot that `loaded` comes from.
    pub from: Option<Id>,
}

impl Choice {
    pub fn policy(&self) -> Option<&Arc<Policy>> {
        let loaded = self.loaded.as_ref().map(|loaded| &loaded.policy);
        loaded.or(self.placeholder.as_ref())
    }

    /// What runs until this choice's caches sync: what ran before, unless that
    /// was not verified with the signing key that is now required.
    pub fn until_synced(&self, running: &Arc<Policy>) -> Option<Arc<Policy>> {
        let spec = self.policy()?.spec();
        if spec.signature.is_none() || spec.signature == running.spec().signature {
            return Some(Arc::clone(running));
        }
        let cause = "its signed version waits for its caches to sync".to_owned();
        Some(Arc::new(Policy::unloaded(
            running.name(),
            spec.clone(),
            Some(running.needs()),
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
                    let slot = Slot::new(id.clone(), wanted, loads);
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
            let is_due =
                |id| (self.slots.get(id)).is_some_and(|slot| slot.loading || slot.is_unreported);
            let stays = successors.iter().any(is_due);
            changed |= !stays && self.slots.remove(id).is_some();
            stays
        });
        changed
    }

    pub fn is_loading(&self) -> bool {
        self.slots.values().any(|slot| slot.loading)
    }

    /// For each name, the first version that has loaded, or else the first placeholder.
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
                choice.has_failed_override |= slot.failure.is_some();
                choice.loaded.clone_from(&slot.good);
                choice.from = Some(id.clone());
                choice.placeholder = choice.placeholder.take().or(slot.placeholder.clone());
            }
        }
        choices
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use usher_loader::{Loader, Purpose};

    use super::*;
    use crate::reload::load::Outcome;
    use crate::reload::wanted::{Failure, Layer, Origin};
    use crate::testing::{loaded, spec};

    fn configured(name: &str) -> Id {
        Id {
            name: name.to_owned(),
            layer: Layer::Configured,
        }
    }

    fn object(name: &str) -> Id {
        Id {
            name: name.to_owned(),
            layer: Layer::Object {
                uid: "1".to_owned(),
            },
        }
    }

    /// Wants modules that are not to be had yet, so that the test decides how each load ends.
    fn want(set: &mut Set, ids: &[Id], fields: Value) {
        let wanted = Wanted {
            spec: Some(spec(fields)),
            origin: Origin::Waiting,
            folder: Default::default(),
            generation: 0,
        };
        let loads = Loads::new(Loader::new(Purpose::FewObjects, None).expect("a loader"));
        set.want(
            ids.iter().map(|id| (id.clone(), wanted.clone())).collect(),
            &loads,
        );
        set.poll();
    }

    /// Ends a load with a module of this digest, or with a failure.
    fn finish(set: &mut Set, id: &Id, digest: Option<&str>) {
        let slot = set.slots.get_mut(id).expect("a slot");
        let outcome =
            digest.map(|digest| loaded(slot.wanted.spec.clone().expect("a spec"), digest));
        let failed = Outcome::Failed(Failure::invalid("broken".to_owned()));
        slot.accept(outcome.map_or(failed, Outcome::Loaded));
        slot.is_unreported = false;
        set.poll();
    }

    fn in_force(set: &Set) -> Vec<String> {
        let describe = |(name, choice): (String, Choice)| match &choice.loaded {
            Some(loaded) if choice.has_failed_override => {
                format!("{name}: stale {}", loaded.digest)
            }
            Some(loaded) => format!("{name}: {}", loaded.digest),
            None if choice.policy().is_some() => format!("{name}: onError"),
            None => format!("{name}: ignored"),
        };
        set.choose().into_iter().map(describe).collect()
    }

    #[test]
    fn a_bad_change_keeps_the_last_good_version_or_leaves_it_to_on_error() {
        let (mut set, ids) = (Set::default(), [configured("p")]);
        for (priority, digest, expected) in [
            (1, None, "p: onError"),
            (2, Some("v2"), "p: v2"),
            (3, None, "p: stale v2"),
            (4, Some("v4"), "p: v4"),
        ] {
            let before = in_force(&set);
            want(&mut set, &ids, json!({"priority": priority}));
            assert_eq!(in_force(&set), before, "nothing changes while it loads");
            finish(&mut set, &ids[0], digest);
            assert_eq!(in_force(&set), [expected]);
        }
    }

    #[test]
    fn an_object_overrides_a_configured_policy_only_while_it_is_loaded() {
        let (mut set, ids) = (Set::default(), [configured("p"), object("p")]);
        want(&mut set, &ids, json!({}));
        finish(&mut set, &ids[0], Some("file"));
        finish(&mut set, &ids[1], None);
        assert_eq!(in_force(&set), ["p: stale file"]);
        finish(&mut set, &ids[1], Some("object"));
        assert_eq!(in_force(&set), ["p: object"]);
        want(&mut set, &ids[..1], json!({}));
        assert_eq!(in_force(&set), ["p: file"]);
    }

    #[test]
    fn a_renamed_policy_stays_until_its_successor_has_loaded() {
        let mut set = Set::default();
        want(&mut set, &[configured("old")], json!({}));
        finish(&mut set, &configured("old"), Some("v1"));
        want(&mut set, &[configured("new")], json!({}));
        assert_eq!(in_force(&set), ["old: v1"]);
        finish(&mut set, &configured("new"), Some("v1"));
        assert_eq!(in_force(&set), ["new: v1"]);
    }

    #[test]
    fn requiring_a_signature_retires_the_unverified_version_at_once() {
        let (mut set, ids) = (Set::default(), [configured("p")]);
        want(&mut set, &ids, json!({}));
        finish(&mut set, &ids[0], Some("unsigned"));
        want(&mut set, &ids, json!({"signature": {"publicKey": "-----"}}));
        assert_eq!(in_force(&set), ["p: onError"]);
    }
}
