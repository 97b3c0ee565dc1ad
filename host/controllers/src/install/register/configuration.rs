//! One of the two webhook configurations.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use usher_cluster::{ApiError, Cluster, Discovery, ObjectApi};
use usher_contract::Phase;
use usher_server::{CANARY_NAME, Handle};

use super::canary::{self, NotProved};
use super::claims::{Claims, Need};
use super::rules::Rules;
use super::{Desired, own_objects, webhook};
use crate::Installation;
use crate::install::bundle::Bundle;
use crate::last_error::LastError;

/// How long the canary may show neither that Usher can be reached nor that it cannot.
const CANARY_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("it does not exist, and Usher never creates it")]
    Absent,
    #[error("it lists no webhook")]
    Empty,
    #[error("its Service has no ready endpoint yet")]
    NoEndpoint,
    #[error("its rules stay empty, because {0}")]
    Canary(NotProved),
}

pub(super) struct Configuration {
    cluster: Arc<Cluster>,
    pub object: ObjectApi,
    pub phase: Phase,
    installation: Installation,
    pub found: Result<Value, Error>,
    pub claims: Claims,
    /// Since when the canary has shown nothing either way.
    in_doubt_since: Option<Instant>,
    pub last_error: LastError,
}

impl Configuration {
    pub fn new(cluster: &Arc<Cluster>, installation: &Installation, phase: Phase) -> Self {
        Self {
            cluster: Arc::clone(cluster),
            object: cluster.object(&webhook::resource(phase), "", &installation.name),
            phase,
            installation: installation.clone(),
            found: Err(Error::Absent),
            claims: Claims::default(),
            in_doubt_since: None,
            last_error: LastError::default(),
        }
    }

    pub async fn read(&mut self, server: &Handle) {
        let found = self.object.get().await.map_err(Error::from);
        self.found = found.and_then(|found| {
            let mut found = found.ok_or(Error::Absent)?;
            webhook::sort(&mut found)
                .then_some(found)
                .ok_or(Error::Empty)
        });
        if let (Ok(found), Phase::Mutate) = (&self.found, self.phase) {
            server.set_own_objects_token(own_objects::token(found));
        }
    }

    /// Says whether the configuration now has this replica's rules.
    pub async fn write(
        &mut self,
        desired: &Desired<'_>,
        rules: Option<Rules>,
        discovery: &Discovery,
    ) -> Result<bool, Error> {
        let found = std::mem::replace(&mut self.found, Err(Error::Absent))?;
        let before = &found["webhooks"][0];
        let mut wanted = found.clone();
        let mut outcome = Ok(false);
        if let Some(rules) = rules {
            let filled = self.filled(&found, desired, rules, discovery);
            outcome = self.may_write(&found, &filled).await;
            match outcome {
                Ok(true) => wanted = filled,
                _ => self.set_canary(&mut wanted, &filled["webhooks"][0]["clientConfig"]),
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
        let client_config = webhook["clientConfig"].clone();
        self.set_canary(&mut wanted, &client_config);
        if self.phase == Phase::Mutate && desired.server.checks_own_objects() {
            own_objects::set(&mut wanted);
        }
        wanted
    }

    fn set_canary(&self, configuration: &mut Value, client_config: &Value) {
        canary::set(configuration, client_config, &self.installation, self.phase);
    }

    fn set_ca_and_exclusions(&self, webhook: &mut Value, bundle: &Bundle) {
        webhook::set_bundle(webhook, bundle);
        webhook::exclude(webhook, "kube-system");
        webhook::exclude(webhook, &self.installation.namespace);
    }

    /// New rules wait until the Service has a ready endpoint, and the first ones until
    /// the canary has got through. Otherwise the requests that they match would fail.
    async fn may_write(&mut self, found: &Value, filled: &Value) -> Result<bool, Error> {
        let (before, after) = (&found["webhooks"][0], &filled["webhooks"][0]);
        let checks_objects = |it| webhook::named(it, own_objects::NAME).is_some();
        let widens = (webhook::is_active(after) && before["rules"] != after["rules"])
            || checks_objects(found) != checks_objects(filled);
        if widens && !webhook::has_endpoint(after, &self.cluster).await? {
            return Err(Error::NoEndpoint);
        }
        if !widens || webhook::is_active(before) {
            return Ok(true);
        }
        let is_canary_stored =
            webhook::named(found, CANARY_NAME) == webhook::named(filled, CANARY_NAME);
        Ok(is_canary_stored && self.is_reachable().await?)
    }

    /// Where the dry run cannot be made, say for want of RBAC rules, Usher goes on without proof.
    async fn is_reachable(&mut self) -> Result<bool, Error> {
        let since = self.in_doubt_since.take().unwrap_or_else(Instant::now);
        let doubt = match canary::probe(&self.cluster, &self.installation, self.phase).await {
            Ok(()) => return Ok(true),
            Err(NotProved::Failed(error)) if error.status().is_none() => return Err(error.into()),
            Err(fault @ NotProved::Unreachable(_)) => return Err(Error::Canary(fault)),
            Err(doubt) => doubt,
        };
        // Any other refusal may have come before the API server noticed the canary.
        let is_forbidden = matches!(&doubt, NotProved::Failed(ApiError::Rejected(_, why)) if why.contains("cannot create resource"));
        if is_forbidden || since.elapsed() >= CANARY_PATIENCE {
            tracing::warn!(error = %doubt, "no proof that the API server can reach Usher");
            return Ok(true);
        }
        // The API server takes a moment to notice a new webhook.
        self.in_doubt_since = Some(since);
        Ok(false)
    }
}
