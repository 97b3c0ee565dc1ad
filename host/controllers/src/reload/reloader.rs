//! The loop that turns changes into pipelines.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use usher_loader::Loader;
use usher_pipeline::{Pipeline, Policy};
use usher_server::{Handle, Unready};

use crate::reload::effective::Checker;
use crate::reload::last_good::Contents;
use crate::reload::last_good_writer::LastGoodWriter;
use crate::reload::load::Loads;
use crate::reload::lookups::LookupCaches;
use crate::reload::set::{Choice, Set};
use crate::reload::status::Report;
use crate::reload::succession::Succession;
use crate::reload::wanted::{Id, Layer};
use crate::reload::{Inputs, LastGood, Source};
use crate::replicas::{OwnReport, PolicyState};

const POLL: Duration = Duration::from_millis(250);
const POLL_UNTIL_READY: Duration = Duration::from_millis(20);
/// Changes wait this long for loads and caches, so as to apply together.
const BATCH_WINDOW: Duration = Duration::from_secs(2);

/// Gives a server its first pipeline, and every later one.
pub struct Reloader {
    inputs: Inputs,
    checker: Checker,
    loads: Loads,
    set: Set,
    caches: LookupCaches,
    server: Arc<Handle>,
    /// When the oldest change that has yet to be applied was seen.
    pending: Option<Instant>,
    /// The caches were not synced when the pipeline was last installed.
    awaits_caches: bool,
    /// The names that have metrics.
    published: BTreeSet<String>,
    own: OwnReport,
    /// Set until this replica has been allowed to go ready.
    succession: Option<Succession>,
}

impl Reloader {
    pub fn new(mut inputs: Inputs, source: Source, loader: Loader, server: Arc<Handle>) -> Self {
        let own = OwnReport::default();
        Self {
            checker: Checker::start(source.cluster().cloned(), inputs.writer.take(), own.clone()),
            inputs,
            loads: Loads::new(loader),
            set: Set::default(),
            caches: LookupCaches::new(source),
            server,
            pending: None,
            awaits_caches: false,
            published: BTreeSet::new(),
            own,
            succession: None,
        }
    }

    /// Makes it one of an installation's replicas, which share their last good
    /// versions and do not take the place of one that has more.
    pub fn join(&mut self, last_good: LastGood) {
        let (cluster, installation) = (last_good.cluster.clone(), last_good.installation.clone());
        self.succession = Some(Succession::new(cluster, installation));
        self.server.readiness().set(Unready::LacksPolicy);
        self.loads.last_good = Some(LastGoodWriter::start(last_good, self.own.clone()));
    }

    /// This replica's report, of which it keeps the part about policies.
    pub fn own_report(&self) -> OwnReport {
        self.own.clone()
    }

    /// Runs for as long as the server does.
    pub async fn run(mut self) {
        loop {
            if self.poll().await {
                self.pending.get_or_insert_with(Instant::now);
                let choices = self.set.choose();
                let policies = choices.values().filter_map(Choice::policy);
                if self.may_start() {
                    self.caches.prepare(policies.cloned().collect());
                }
            }
            let is_synced = self.caches.is_synced();
            if self.is_due(is_synced) {
                self.apply(is_synced);
                // Policies that were kept until their replacements applied can now be dropped.
                continue;
            }
            self.go_ready().await;
            let pause = if self.has_synced() {
                POLL
            } else {
                POLL_UNTIL_READY
            };
            let _ = tokio::time::timeout(pause, self.loads.finished.notified()).await;
        }
    }

    /// Whether the caches of some pipeline have synced. The server stays ready from then on.
    fn has_synced(&self) -> bool {
        !self.server.readiness().holds(Unready::CachesNotSynced)
    }

    /// Lets the server go ready once its policies apply, unless another replica has more.
    async fn go_ready(&mut self) {
        let has_applied = self.has_synced() && self.pending.is_none() && !self.set.is_loading();
        if let Some(succession) = self.succession.as_mut().filter(|_| has_applied) {
            let own = self.own.0.borrow().clone();
            if succession.allows(&own).await {
                self.succession = None;
                self.server.readiness().clear(Unready::LacksPolicy);
                self.log_ready();
            }
        }
    }

    fn log_ready(&self) {
        let policies = self.server.pipeline().map_or(0, |it| it.policies().len());
        tracing::info!(policies, "ready");
    }

    /// Reads changed inputs and finished loads, and says whether there were any.
    async fn poll(&mut self) -> bool {
        let mut changed = self.refresh_state().await;
        if let Some(wanted) = self.inputs.poll(self.server.reloads()).await {
            self.set.want(wanted, &self.loads);
            changed = true;
        }
        if let Some((writer, config)) = self
            .loads
            .last_good
            .as_ref()
            .zip(self.inputs.take_unsaved_config())
        {
            writer
                .save(writer.store.config_name(), Contents::of_config(config))
                .await;
        }
        self.set.poll() || changed
    }

    async fn refresh_state(&mut self) -> bool {
        let Source::State(files) = &mut self.caches.source else {
            return false;
        };
        let Some(outcome) = files.refresh().await else {
            return false;
        };
        match &outcome {
            Ok(()) => tracing::info!("state read again"),
            Err(error) => tracing::error!(error, "bad state, so the last good one stays"),
        }
        self.server.reloads().count(outcome.is_ok());
        outcome.is_ok()
    }

    /// The first pipeline waits for every policy, since one that is missing would let requests
    /// through.
    fn may_start(&self) -> bool {
        self.server.pipeline().is_some() || (self.inputs.is_complete() && !self.set.is_loading())
    }

    fn is_due(&self, is_synced: bool) -> bool {
        match self.pending {
            None => self.awaits_caches && is_synced,
            Some(_) if self.server.pipeline().is_none() => self.may_start(),
            Some(since) => (is_synced && !self.set.is_loading()) || since.elapsed() >= BATCH_WINDOW,
        }
    }

    /// Installs each policy whose lookups can be answered. The others stay as they were.
    fn apply(&mut self, is_synced: bool) {
        let before = self.server.pipeline();
        if is_synced || before.is_none() {
            self.caches.advance();
        }
        let is_covered = |choice: &Choice| choice.policy().is_none_or(|p| self.caches.covers(p));
        let (applied, held): (BTreeMap<_, _>, BTreeMap<_, _>) =
            (self.set.choose().into_iter()).partition(|(_, choice)| is_covered(choice));
        let running = before.iter().flat_map(|pipeline| pipeline.policies());
        let kept = running.filter_map(|policy| held.get(&**policy.name())?.until_synced(policy));
        let chosen = applied.values().filter_map(Choice::policy);
        let policies: Vec<Arc<Policy>> = chosen.cloned().chain(kept).collect();
        let pipeline_of = |policies| {
            Pipeline::new(policies, self.caches.lookups()).with_workloads(&self.inputs.workloads)
        };
        self.server.install(pipeline_of(policies));
        // A placeholder for a policy that did not load has no rules to check.
        let loaded = applied
            .values()
            .filter_map(|it| Some(it.loaded.as_ref()?.policy.clone()));
        let loaded = pipeline_of(loaded.collect());

        if !held.is_empty() && !self.awaits_caches {
            let policies: Vec<_> = held.keys().collect();
            tracing::warn!(?policies, "a change waits for its caches to sync");
        }
        (self.pending, self.awaits_caches) = (None, !is_synced);
        self.set_gauges(&applied, &held);
        self.publish(&applied, &held);
        let reports = self.report(&applied, before.is_some());
        self.checker.send(loaded, reports);
        if is_synced && !self.has_synced() {
            self.server.readiness().clear(Unready::CachesNotSynced);
            if self.succession.is_none() {
                self.log_ready();
            }
        }
    }

    /// Tells the other replicas what runs here, and forgets the policies that have gone.
    fn publish(&self, applied: &BTreeMap<String, Choice>, held: &BTreeMap<String, Choice>) {
        let are_objects_refused = self.inputs.are_objects_refused();
        let policies = self.set.slots.iter().map(|(id, slot)| {
            let choice = applied.get(&id.name).filter(|it| it.loaded.is_some());
            let mut report = slot.report(choice.and_then(|it| it.from.as_ref()));
            if held.contains_key(&id.name) && report.state == PolicyState::InForce {
                report.state = PolicyState::Loading;
            }
            report
        });
        self.own.update(|report| {
            report.policies = policies.collect();
            report.watches_policies = self.inputs.watches_policies();
            report.config_error.clone_from(&self.inputs.config_error);
            if !self.set.is_loading() {
                report.config_digest.clone_from(&self.inputs.config_digest);
            }
            report.objects_error = are_objects_refused.then(|| "RBAC forbids it".to_owned());
        });
        if let Some(writer) = self
            .loads
            .last_good
            .as_ref()
            .filter(|_| !are_objects_refused)
        {
            let names = self.set.slots.keys().map(|id| writer.store.name_of(id));
            let names = names.chain([writer.store.config_name()]).collect();
            writer.keep_only(names, self.inputs.watches_policies());
        }
    }

    fn set_gauges(&mut self, applied: &BTreeMap<String, Choice>, held: &BTreeMap<String, Choice>) {
        let metrics = self.server.reloads();
        self.published.retain(|policy| {
            let stays = applied.contains_key(policy) || held.contains_key(policy);
            if !stays {
                metrics.remove(policy);
                metrics.count(true);
                tracing::info!(policy, "policy removed");
            }
            stays
        });
        for (name, choice) in applied {
            let configured = (choice.from.as_ref()).is_some_and(|id| id.layer == Layer::Configured);
            let outdated =
                choice.has_failed_override || (configured && self.inputs.config_error.is_some());
            let loaded = choice.loaded.is_some();
            metrics.set(name, loaded, loaded && outdated);
            self.published.insert(name.clone());
        }
    }

    /// Logs and counts each new outcome, and returns what the status of each Policy object
    /// should say.
    fn report(
        &mut self,
        applied: &BTreeMap<String, Choice>,
        is_reload: bool,
    ) -> BTreeMap<Id, Report> {
        let mut reports = BTreeMap::new();
        for (id, slot) in &mut self.set.slots {
            let Some(choice) = applied.get(&id.name) else {
                continue;
            };
            if std::mem::take(&mut slot.is_unreported) {
                slot.log(choice.loaded.is_some());
                if is_reload || slot.failure.is_some() {
                    self.server.reloads().count(slot.failure.is_none());
                }
            }
            if id.layer != Layer::Configured && !slot.loading {
                let report = Report {
                    generation: slot.wanted.generation,
                    digest: choice.loaded.as_ref().map(|loaded| loaded.digest.clone()),
                    failure: slot.failure.clone(),
                    effect: Default::default(),
                };
                reports.insert(id.clone(), report);
            }
        }
        reports
    }
}
