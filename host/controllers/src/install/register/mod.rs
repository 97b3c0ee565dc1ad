//! Fills in the two webhook configurations.

pub(crate) mod canary;
mod claims;
mod configuration;
pub(crate) mod own_objects;
mod rules;
pub(crate) mod webhook;

use std::sync::Arc;

use usher_cluster::{Cluster, Discovery, ObjectApi};
use usher_contract::Phase;
use usher_kubernetes::kinds;
use usher_pipeline::Pipeline;
use usher_server::Handle;

use self::configuration::{Configuration, Error};
use self::rules::Rules;
use crate::Installation;
use crate::install::bundle::Bundle;
use crate::last_error::LastError;
use crate::replicas::OwnReport;

/// The CAs in the configurations that the API server acts on.
pub(crate) struct Trust {
    pub(crate) everywhere: Bundle,
    pub(crate) anywhere: Bundle,
}

/// What this replica has to register.
pub(crate) struct Desired<'a> {
    pub(crate) server: &'a Handle,
    /// None while this replica is not ready.
    pub(crate) pipeline: Option<&'a Pipeline>,
    /// The bundle in Usher's Secret.
    pub(crate) own: Option<&'a Bundle>,
    /// The bundle in a file, or an empty one.
    pub(crate) mounted: &'a Bundle,
}

pub(crate) struct Registrar {
    cluster: Arc<Cluster>,
    configurations: [Configuration; 2],
    discovery: Discovery,
    last_error: LastError,
    report: OwnReport,
}

impl Registrar {
    pub(crate) fn new(
        cluster: &Arc<Cluster>,
        installation: &Installation,
        report: OwnReport,
    ) -> Self {
        let configuration = |phase| Configuration::new(cluster, installation, phase);
        Self {
            cluster: Arc::clone(cluster),
            configurations: [Phase::Mutate, Phase::Validate].map(configuration),
            report,
            discovery: Discovery::default(),
            last_error: LastError::default(),
        }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &ObjectApi> {
        self.configurations.iter().map(|each| &each.object)
    }

    /// Reads both configurations. None means that neither is in force.
    pub(crate) async fn read(&mut self, server: &Handle) -> Option<Trust> {
        let mut bundles = Vec::new();
        for each in &mut self.configurations {
            each.read(server).await;
            match each.found.as_ref().map(|found| &found["webhooks"][0]) {
                Ok(found) if webhook::is_active(found) => bundles.push(webhook::bundle(found)),
                // One that cannot be read may be in force, and trust nothing.
                Err(Error::Api(_)) => bundles.push(Bundle::default()),
                _ => {}
            }
        }
        let mut everywhere = bundles.first()?.clone();
        (everywhere.0).retain(|ca| bundles.iter().all(|bundle| bundle.0.contains(ca)));
        let mut anywhere = Bundle::default();
        anywhere.add(bundles.into_iter().flat_map(|bundle| bundle.0));
        Some(Trust {
            everywhere,
            anywhere,
        })
    }

    /// Updates what was last read, and says whether nothing is left to wait for.
    pub(crate) async fn write(&mut self, desired: &Desired<'_>) -> bool {
        let refreshed = self.discovery.refresh(&self.cluster).await;
        // Rules that left out a group of Kubernetes' own would let its objects through.
        let refreshed = refreshed.map_err(|error| error.to_string()).and_then(|()| {
            let mut failed = self.discovery.failed_groups();
            let own = failed.find(|group| kinds::is_built_in_group(group));
            own.map_or(Ok(()), |group| {
                Err(format!("the API group {group:?} did not answer"))
            })
        });
        let discovered = self.last_error.record("discover resources", refreshed);
        let (mut registered, mut waiting) = (true, false);
        for each in &mut self.configurations {
            let pipeline = discovered.and(desired.pipeline);
            let rules = pipeline.map(|p| Rules::needed(p, each.phase, &self.discovery));
            let outcome = each.write(desired, rules, &self.discovery).await;
            if outcome.is_err() {
                // The other replicas may be cut off too, so their time to answer starts again.
                each.claims.forget();
            }
            let task = format!("fill in the {} {}", each.object.kind(), each.object.name());
            registered &= each.last_error.record(&task, outcome) == Some(true);
            waiting |= each.claims.await_answer();
        }
        desired.server.set_registered(registered);
        let errors = self.configurations.iter().map(|each| &each.last_error);
        let error = errors
            .chain([&self.last_error])
            .find_map(LastError::message);
        let pending = || "has yet to write its rules".to_owned();
        (self.report).update(|it| {
            it.registration_error = (!registered).then(|| error.unwrap_or_else(pending))
        });
        registered && !waiting
    }
}
