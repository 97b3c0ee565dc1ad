//! What the two webhook configurations match, and whether their calls get through.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use usher_cluster::{Cluster, Retries};
use usher_contract::Phase;
use usher_server::CANARY_NAME;

use super::{Findings, HealthError, reading};
use crate::install::register::canary::{self, NotProved};
use crate::install::register::webhook;
use crate::{Installation, items, text};

/// Whether the API server can call Usher, and if not, why.
#[derive(Serialize)]
#[serde(tag = "state", content = "cause", rename_all = "kebab-case")]
pub enum Reachability {
    Reachable,
    Unreachable(String),
    NotTested(String),
}

/// The webhook that carries one phase's policies.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookHealth {
    pub phase: Phase,
    pub failure_policy: String,
    /// As kubectl spells them, such as `deployments.apps`.
    pub resources: BTreeSet<String>,
    /// Its `namespaceSelector` as kubectl spells one, a requirement each.
    pub namespaces: Vec<String>,
    /// The same of its `objectSelector`.
    pub objects: Vec<String>,
}

/// Each phase's configuration, if it exists and has a webhook.
pub(super) struct Configurations(Vec<(Phase, Option<Value>)>);

pub(super) async fn read(
    cluster: &Cluster,
    installation: &Installation,
) -> Result<Configurations, HealthError> {
    let mut all = Vec::new();
    for phase in [Phase::Mutate, Phase::Validate] {
        let object = cluster.object_with_retries(&webhook::resource(phase), "", &installation.name);
        let what = reading(format!("the {} {}", object.kind(), object.name()));
        let found = object.get().await.map_err(what)?;
        all.push((
            phase,
            found.and_then(|mut it| webhook::sort(&mut it).then_some(it)),
        ));
    }
    Ok(Configurations(all))
}

/// The installations that have registered a canary, with or without the chart.
pub async fn registered(cluster: &Cluster) -> Result<BTreeSet<Installation>, HealthError> {
    let mut found = BTreeSet::new();
    for resource in [Phase::Mutate, Phase::Validate].map(webhook::resource) {
        for configuration in cluster
            .list_everywhere(&resource, None, Retries::Usual)
            .await?
        {
            found.extend(webhook::named(&configuration, CANARY_NAME).map(|canary| {
                Installation {
                    namespace: text(
                        &canary["namespaceSelector"]["matchLabels"][webhook::NAME_LABEL],
                    )
                    .to_owned(),
                    name: text(&configuration["metadata"]["name"]).to_owned(),
                }
            }));
        }
    }
    Ok(found)
}

impl Configurations {
    fn found(&self) -> impl Iterator<Item = (Phase, &Value)> {
        (self.0.iter()).filter_map(|(phase, found)| Some((*phase, found.as_ref()?)))
    }

    pub fn call_a_service(&self) -> bool {
        (self.found()).any(|(_, it)| it["webhooks"][0]["clientConfig"]["service"].is_object())
    }

    /// Sends the canary through each configuration.
    pub async fn probe(
        &self,
        cluster: &Cluster,
        installation: &Installation,
        findings: &mut Findings,
    ) -> Reachability {
        let mut doubt = self
            .found()
            .next()
            .is_none()
            .then(|| "there is no webhook".to_owned());
        for (phase, configuration) in self.found() {
            if webhook::named(configuration, CANARY_NAME).is_none() {
                findings.problem("no replica has registered its canary yet");
                doubt = Some("there is no canary".to_owned());
                continue;
            }
            match canary::probe(cluster, installation, phase).await {
                Ok(()) => {}
                Err(ref fault @ NotProved::Unreachable(ref cause)) => {
                    findings.problem(fault.to_string());
                    return Reachability::Unreachable(cause.clone());
                }
                Err(other) => doubt = Some(other.to_string()),
            }
        }
        doubt.map_or(Reachability::Reachable, Reachability::NotTested)
    }

    pub fn describe(
        &self,
        installation: &Installation,
        findings: &mut Findings,
    ) -> Vec<WebhookHealth> {
        for (phase, _) in self.0.iter().filter(|(_, found)| found.is_none()) {
            let (resource, name) = (webhook::resource(*phase), &installation.name);
            findings.problem(format!(
                "there is no {} {name}, so its policies judge nothing; `helm upgrade` brings it back",
                resource.kind()
            ));
        }
        let describe = |(phase, configuration): (Phase, &Value)| {
            let webhook = &configuration["webhooks"][0];
            WebhookHealth {
                phase,
                failure_policy: text(&webhook["failurePolicy"]).to_owned(),
                resources: items(&webhook["rules"]).flat_map(resources).collect(),
                namespaces: requirements(&webhook["namespaceSelector"]),
                objects: requirements(&webhook["objectSelector"]),
            }
        };
        self.found().map(describe).collect()
    }
}

fn resources(rule: &Value) -> impl Iterator<Item = String> {
    items(&rule["apiGroups"]).map(text).flat_map(|group| {
        items(&rule["resources"]).map(text).map(move |resource| {
            let (plural, subresource) =
                resource.split_at(resource.find('/').unwrap_or(resource.len()));
            let dot = if group.is_empty() { "" } else { "." };
            format!("{plural}{dot}{group}{subresource}")
        })
    })
}

fn requirements(selector: &Value) -> Vec<String> {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let labels = labels.map(|(key, value)| format!("{key}={}", text(value)));
    let expressions = items(&selector["matchExpressions"]).map(|expression| {
        let key = match text(&expression["key"]) {
            webhook::NAME_LABEL => "name",
            key => key,
        };
        let values = Vec::from_iter(items(&expression["values"]).map(text)).join(", ");
        match text(&expression["operator"]) {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({values})", operator.to_lowercase()),
        }
    });
    labels.chain(expressions).collect()
}
