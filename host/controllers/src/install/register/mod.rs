//! Fills in the two webhook configurations.

mod claims;
mod rules;
mod webhook;

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use usher_cluster::{ApiError, Cluster, Discovery, ObjectApi, Resource};
use usher_contract::Phase;
use usher_kubernetes::kinds;
use usher_pipeline::Pipeline;
use usher_server::Handle;

use self::claims::{Claims, Need};
use self::rules::Rules;
use crate::install::bundle::Bundle;
use crate::last_error::LastError;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("it does not exist, and Usher never creates it")]
    Absent,
    #[error("it lists no webhook")]
    Empty,
    #[error("its Service has no ready endpoint yet")]
    Unreachable,
}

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
}

impl Registrar {
    pub(crate) fn new(cluster: &Arc<Cluster>, namespace: &str, name: &str) -> Self {
        let resource = |kind: &str| {
            let plural = kind.to_lowercase() + "s";
            Resource::cluster_scoped("admissionregistration.k8s.io/v1", kind, &plural)
        };
        let configuration = |(phase, kind): (_, &str)| Configuration {
            cluster: Arc::clone(cluster),
            object: cluster.object(&resource(kind), "", name),
            phase,
            namespace: namespace.to_owned(),
            found: Err(Error::Absent),
            claims: Claims::default(),
            last_error: LastError::default(),
        };
        let kinds = [
            (Phase::Mutate, "MutatingWebhookConfiguration"),
            (Phase::Validate, "ValidatingWebhookConfiguration"),
        ];
        Self {
            cluster: Arc::clone(cluster),
            configurations: kinds.map(configuration),
            discovery: Discovery::default(),
            last_error: LastError::default(),
        }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &ObjectApi> {
        self.configurations.iter().map(|each| &each.object)
    }

    /// Reads both configurations. None means that neither is in force.
    pub(crate) async fn read(&mut self) -> Option<Trust> {
        let mut bundles = Vec::new();
        for each in &mut self.configurations {
            let found = each.object.get().await.map_err(Error::from);
            each.found = found.and_then(|found| found.ok_or(Error::Absent));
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
        registered && !waiting
    }
}

struct Configuration {
    cluster: Arc<Cluster>,
    object: ObjectApi,
    phase: Phase,
    namespace: String,
    found: Result<Value, Error>,
    claims: Claims,
    last_error: LastError,
}

impl Configuration {
    /// Says whether the configuration now has this replica's rules.
    async fn write(
        &mut self,
        desired: &Desired<'_>,
        rules: Option<Rules>,
        discovery: &Discovery,
    ) -> Result<bool, Error> {
        let found = std::mem::replace(&mut self.found, Err(Error::Absent))?;
        let before = found["webhooks"].get(0).ok_or(Error::Empty)?;
        let mut wanted = found.clone();
        let mut outcome = Ok(false);
        if let Some(rules) = rules {
            let filled = self.filled(&found, desired, rules, discovery);
            outcome = self.check_reachable(before, &filled["webhooks"][0]).await;
            if outcome.is_ok() {
                wanted = filled;
            }
        } else {
            self.claims.forget();
        }
        // A webhook that is already being called needs its CA and exclusions even without new
        // rules.
        if !matches!(outcome, Ok(true)) && webhook::is_active(before) {
            let bundle = desired.own.cloned().unwrap_or_default();
            self.set_ca_and_exclusions(&mut wanted["webhooks"][0], &bundle);
        }
        if wanted == found || desired.server.is_shutting_down() {
            return outcome;
        }
        let changed = wanted["webhooks"] != found["webhooks"];
        let written = self.object.write(&wanted).await?;
        if written && changed {
            let (kind, name) = (self.object.kind(), self.object.name());
            tracing::info!(kind, name, "webhook configuration updated");
        }
        outcome.map(|filled| filled && (written || !changed))
    }

    fn filled(
        &mut self,
        found: &Value,
        desired: &Desired<'_>,
        rules: Rules,
        discovery: &Discovery,
    ) -> Value {
        let mut wanted = found.clone();
        let ca = desired.mounted.pem();
        let gives_ca = desired.own.is_some() || !ca.is_empty();
        let (mut all, mut bundle) = (Rules::default(), desired.own.cloned().unwrap_or_default());
        for claim in self
            .claims
            .settle(&mut wanted, Need::new(rules, ca), Instant::now())
        {
            all.include(&claim.need.rules, &claim.need.versions);
            if gives_ca {
                bundle.add(Bundle::parse(claim.need.ca.as_bytes()).0);
            }
        }
        let webhook = &mut wanted["webhooks"][0];
        webhook::set_list(webhook, "rules", all.to_json(discovery));
        // So that a request in another version is converted, and not let through.
        webhook["matchPolicy"] = "Equivalent".into();
        webhook::set_list(webhook, "matchConditions", all.conditions());
        self.set_ca_and_exclusions(webhook, &bundle);
        wanted
    }

    fn set_ca_and_exclusions(&self, webhook: &mut Value, bundle: &Bundle) {
        webhook::set_bundle(webhook, bundle);
        webhook::exclude(webhook, "kube-system");
        webhook::exclude(webhook, &self.namespace);
    }

    /// New rules wait until the Service has a ready endpoint, or requests would fail.
    async fn check_reachable(&self, before: &Value, after: &Value) -> Result<bool, Error> {
        let needed = webhook::is_active(after) && before["rules"] != after["rules"];
        if needed && !webhook::is_reachable(after, &self.cluster).await? {
            return Err(Error::Unreachable);
        }
        Ok(true)
    }
}
