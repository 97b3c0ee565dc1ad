//! Fills in the two webhook configurations.

mod claims;
mod rules;
mod webhook;

use std::sync::Arc;

use serde_json::Value;
use usher_cluster::{Cluster, Discovery};
use usher_contract::Phase;
use usher_kubernetes::kinds;
use usher_pipeline::Pipeline;
use usher_server::Handle;

use self::claims::{Claims, Need};
use self::rules::Rules;
use crate::api::{ApiError, Remote};
use crate::bundle::Bundle;
use crate::trouble::Trouble;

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
pub(crate) struct Offer<'a> {
    pub(crate) server: &'a Handle,
    /// None while it cannot answer.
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
    trouble: Trouble,
}

impl Registrar {
    pub(crate) fn new(cluster: &Arc<Cluster>, namespace: &str, name: &str) -> Self {
        let configuration = |(phase, kind)| Configuration {
            remote: Remote::new(
                &cluster.client(),
                ("admissionregistration.k8s.io", kind),
                None,
                name,
            ),
            phase,
            namespace: namespace.to_owned(),
            found: Err(Error::Absent),
            claims: Claims::default(),
            trouble: Trouble::default(),
        };
        let kinds = [
            (Phase::Mutate, "MutatingWebhookConfiguration"),
            (Phase::Validate, "ValidatingWebhookConfiguration"),
        ];
        Self {
            cluster: Arc::clone(cluster),
            configurations: kinds.map(configuration),
            discovery: Discovery::default(),
            trouble: Trouble::default(),
        }
    }

    pub(crate) fn remotes(&self) -> impl Iterator<Item = &Remote> {
        self.configurations.iter().map(|each| &each.remote)
    }

    /// Reads both configurations. None means that neither is in force.
    pub(crate) async fn read(&mut self) -> Option<Trust> {
        let mut bundles = Vec::new();
        for each in &mut self.configurations {
            let found = each.remote.get().await.map_err(Error::from);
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
    pub(crate) async fn write(&mut self, offer: &Offer<'_>) -> bool {
        let refreshed = self.discovery.refresh(&self.cluster).await;
        // Rules that left out a group of Kubernetes' own would let its objects through.
        let refreshed = refreshed.map_err(|error| error.to_string()).and_then(|()| {
            let mut failed = self.discovery.failed_groups();
            let own = failed.find(|group| kinds::is_built_in_group(group));
            own.map_or(Ok(()), |group| {
                Err(format!("the API group {group:?} did not answer"))
            })
        });
        let discovered = self.trouble.note("discover resources", refreshed);
        let (mut registered, mut waiting) = (true, false);
        for each in &mut self.configurations {
            let pipeline = discovered.and(offer.pipeline);
            let rules = pipeline.map(|p| Rules::needed(p, each.phase, &self.discovery));
            let outcome = each.write(offer, rules, &self.discovery).await;
            if outcome.is_err() {
                // The others may have had no chance to answer either.
                each.claims.forget();
            }
            let task = format!("fill in the {} {}", each.remote.kind(), each.remote.name);
            registered &= each.trouble.note(&task, outcome) == Some(true);
            waiting |= each.claims.await_answer();
        }
        offer.server.set_registered(registered);
        registered && !waiting
    }
}

struct Configuration {
    remote: Remote,
    phase: Phase,
    namespace: String,
    found: Result<Value, Error>,
    claims: Claims,
    trouble: Trouble,
}

impl Configuration {
    /// Says whether the configuration now has this replica's rules.
    async fn write(
        &mut self,
        offer: &Offer<'_>,
        rules: Option<Rules>,
        discovery: &Discovery,
    ) -> Result<bool, Error> {
        let found = std::mem::replace(&mut self.found, Err(Error::Absent))?;
        let before = found["webhooks"].get(0).ok_or(Error::Empty)?;
        let mut wanted = found.clone();
        let mut outcome = Ok(false);
        if let Some(rules) = rules {
            let filled = self.filled(&found, offer, rules, discovery);
            outcome = self.check_reachable(before, &filled["webhooks"][0]).await;
            if outcome.is_ok() {
                wanted = filled;
            }
        } else {
            self.claims.forget();
        }
        // A webhook that is already being called cannot wait for these.
        if !matches!(outcome, Ok(true)) && webhook::is_active(before) {
            let bundle = offer.own.cloned().unwrap_or_default();
            self.secure(&mut wanted["webhooks"][0], &bundle);
        }
        if wanted == found || offer.server.is_leaving() {
            return outcome;
        }
        let changed = wanted["webhooks"] != found["webhooks"];
        let written = self.remote.write(&wanted).await?;
        if written && changed {
            let (kind, name) = (self.remote.kind(), &self.remote.name);
            tracing::info!(kind, name, "webhook configuration updated");
        }
        outcome.map(|filled| filled && (written || !changed))
    }

    fn filled(
        &mut self,
        found: &Value,
        offer: &Offer<'_>,
        rules: Rules,
        discovery: &Discovery,
    ) -> Value {
        let mut wanted = found.clone();
        let ca = offer.mounted.pem();
        let gives_ca = offer.own.is_some() || !ca.is_empty();
        let (mut all, mut bundle) = (Rules::default(), offer.own.cloned().unwrap_or_default());
        for claim in self.claims.settle(&mut wanted, Need::new(rules, ca)) {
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
        self.secure(webhook, &bundle);
        wanted
    }

    fn secure(&self, webhook: &mut Value, bundle: &Bundle) {
        webhook::set_bundle(webhook, bundle);
        webhook::exclude(webhook, "kube-system");
        webhook::exclude(webhook, &self.namespace);
    }

    /// No rule is written that the API server could not act on.
    async fn check_reachable(&self, before: &Value, after: &Value) -> Result<bool, Error> {
        let needed = webhook::is_active(after) && before["rules"] != after["rules"];
        if needed && !webhook::is_reachable(after, &self.remote.client).await? {
            return Err(Error::Unreachable);
        }
        Ok(true)
    }
}
