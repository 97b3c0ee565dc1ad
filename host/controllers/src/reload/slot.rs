//! One source's policy of one name: what is wanted, and the last good version.

use std::sync::Arc;

use usher_contract::Needs;
use usher_loader::Loaded;
use usher_pipeline::Policy;

use crate::reload::load::{Load, Loads, Outcome};
use crate::reload::wanted::{Failure, Id, Origin, Wanted};
use crate::replicas::{PolicyReport, PolicyState};

/// Every policy's report must fit in one annotation.
const MAX_REPORTED_CHARS: usize = 500;

pub(crate) struct Slot {
    id: Id,
    pub wanted: Wanted,
    load: Option<Load>,
    /// `wanted` has neither loaded nor failed yet.
    pub loading: bool,
    /// The last version that loaded.
    pub good: Option<Loaded>,
    /// What an earlier version asked for, when that version may not run or cannot.
    asked: Option<Needs>,
    /// Why `wanted` is not in force.
    pub failure: Option<Failure>,
    /// While no version has loaded, a policy that always fails, so that `onError` decides.
    pub placeholder: Option<Arc<Policy>>,
    /// The outcome has yet to be logged and counted.
    pub is_unreported: bool,
}

impl Slot {
    pub fn new(id: Id, wanted: Wanted, loads: &Loads) -> Self {
        let mut slot = Self {
            id,
            wanted,
            load: None,
            loading: true,
            good: None,
            asked: None,
            failure: None,
            placeholder: None,
            is_unreported: false,
        };
        slot.start(loads);
        slot
    }

    /// Loads another version, unless it is the same.
    pub fn want(&mut self, wanted: Wanted, loads: &Loads) {
        if wanted != self.wanted {
            self.wanted = wanted;
            self.start(loads);
        }
    }

    fn start(&mut self, loads: &Loads) {
        (self.load, self.loading) = (None, true);
        self.retire_unverified();
        if self.wanted.origin != Origin::Waiting {
            self.load = Some(loads.start(self.id.clone(), self.wanted.clone(), self.good.clone()));
        }
    }

    /// A version that was not checked against the key now wanted may not stay.
    fn retire_unverified(&mut self) {
        let Some(spec) = (self.wanted.spec.clone()).filter(|spec| spec.signature.is_some()) else {
            return;
        };
        let is_unverified = |good: &mut Loaded| good.policy.spec().signature != spec.signature;
        if let Some(retired) = self.good.take_if(is_unverified) {
            self.asked = Some(retired.policy.needs().clone());
            self.fail(Failure::load(
                &spec.module,
                "its signature has yet to be checked",
            ));
        }
    }

    fn fail(&mut self, failure: Failure) {
        let (name, asked) = (&self.id.name, self.asked.as_ref());
        let spec = self.wanted.spec.clone().filter(|_| self.good.is_none());
        let placeholder =
            spec.map(|spec| Policy::unloaded(name, spec, asked, failure.message.clone()));
        (self.placeholder, self.failure) = (placeholder.map(Arc::new), Some(failure));
    }

    /// Takes the load's next outcome, and says whether there was one.
    pub fn poll(&mut self) -> bool {
        let load = self.load.as_mut();
        let outcome = load.and_then(|load| load.outcomes.try_recv().ok());
        outcome.map(|outcome| self.accept(outcome)).is_some()
    }

    pub fn accept(&mut self, outcome: Outcome) {
        let is_retry = !self.loading;
        self.loading &= matches!(outcome, Outcome::Restored(_) | Outcome::Asked(_));
        match outcome {
            Outcome::Asked(needs) => self.asked = Some(*needs),
            Outcome::Restored(loaded) => {
                (self.good, self.placeholder) = (Some(loaded), None);
                self.is_unreported |= is_retry;
            }
            Outcome::Loaded(loaded) => {
                let is_same = |good: &Loaded| Arc::ptr_eq(&good.policy, &loaded.policy);
                self.is_unreported |=
                    self.failure.is_some() || !self.good.as_ref().is_some_and(is_same);
                (self.good, self.failure, self.placeholder) = (Some(loaded), None, None);
            }
            Outcome::Failed(failure) if is_retry && self.failure.as_ref() == Some(&failure) => {}
            Outcome::Failed(failure) => {
                self.fail(failure);
                self.is_unreported = true;
            }
        }
    }

    /// Its entry in the replica's report, given which slot's version runs under its name.
    pub fn report(&self, running: Option<&Id>) -> PolicyReport {
        let in_force = self.good.as_ref().map(|good| good.policy.spec());
        let spec = in_force.or(self.wanted.spec.as_ref());
        let is_overridden = running.is_some_and(|id| *id < self.id);
        let error = self.failure.as_ref().map(|failure| failure.message.chars());
        PolicyReport {
            name: self.id.name.clone(),
            uid: self.id.uid().map(str::to_owned),
            generation: if self.loading {
                0
            } else {
                self.wanted.generation
            },
            mode: spec.map(|spec| spec.mode).unwrap_or_default(),
            state: match (&self.good, &self.failure) {
                _ if is_overridden => PolicyState::Overridden,
                (Some(_), None) => PolicyState::InForce,
                (Some(_), Some(_)) => PolicyState::Stale,
                (None, None) => PolicyState::Loading,
                (None, Some(_)) => PolicyState::NotLoaded,
            },
            error: error.map(|error| error.take(MAX_REPORTED_CHARS).collect()),
        }
    }

    /// Logs the outcome, given whether some version of this name is in force.
    pub fn log(&self, is_loaded: bool) {
        let policy = &self.id.name;
        if let Some(failure) = &self.failure {
            let effect = match (is_loaded, &self.placeholder) {
                (true, _) => "its last good version stays",
                (false, Some(it)) if it.is_registered() => "its onError decides",
                (false, Some(_)) => "it refuses nothing, as its spec names no kinds",
                (false, None) => "it is ignored, as what it matches is unknown",
            };
            let error = &failure.message;
            tracing::error!(policy, error, "policy not loaded, so {effect}");
        } else if let Some(good) = &self.good {
            let module = good.policy.spec().module.to_string();
            tracing::info!(policy, module, digest = good.digest, "policy loaded");
        }
    }
}
