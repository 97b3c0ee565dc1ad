//! Finds the Usher that is installed in a cluster.

use std::collections::BTreeSet;

use serde_json::Value;
use usher_cluster::{Cluster, ListError, Resource, Retries};
use usher_contract::Phase;
use usher_controllers::Installation;

use crate::resources::{self, CHART_LABEL};
use crate::{Notice, items, metadata, webhooks};

const CONFIG_KEY: &str = Installation::CONFIG_KEY;

/// The name of an installation that was given none.
pub(crate) const DEFAULT_NAME: &str = "usher";

pub(crate) fn named(namespace: &str, name: &str) -> Installation {
    Installation {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    }
}

/// The object of this kind that has the installation's name, or why it cannot be read.
pub(crate) async fn part(
    cluster: &Cluster,
    installation: &Installation,
    resource: &Resource,
) -> Result<Value, String> {
    let api = cluster.object_with_retries(resource, &installation.namespace, &installation.name);
    let found = api.get().await.map_err(|error| error.to_string())?;
    found.ok_or_else(|| "it does not exist".to_owned())
}

/// The text of its configured set.
pub(crate) async fn configuration(cluster: &Cluster, of: &Installation) -> Result<String, String> {
    let found = part(cluster, of, &resources::config_maps()).await?;
    let text = found["data"][CONFIG_KEY].as_str().map(str::to_owned);
    text.ok_or(format!("it has no key {CONFIG_KEY}"))
}

/// The arguments in its Deployment.
pub(crate) async fn arguments(cluster: &Cluster, of: &Installation) -> Result<Vec<String>, String> {
    let found = part(cluster, of, &resources::deployments()).await?;
    let containers = items(&found["spec"]["template"]["spec"]["containers"]);
    let arguments = containers.flat_map(|it| items(&it["command"]).chain(items(&it["args"])));
    Ok(arguments
        .filter_map(|it| it.as_str().map(str::to_owned))
        .collect())
}

/// Each has its own policies and namespaces, so they do not make one set.
#[derive(Debug, thiserror::Error)]
#[error("Usher is installed more than once: {}; choose one with --installation", joined(.0))]
pub struct SeveralInstallations(BTreeSet<Installation>);

pub(crate) fn joined(names: &BTreeSet<Installation>) -> String {
    Vec::from_iter(names.iter().map(ToString::to_string)).join(", ")
}

/// The installation that was `chosen`, or else the only one.
pub(crate) async fn find(
    cluster: &Cluster,
    chosen: Option<&Installation>,
    notices: &mut Vec<Notice>,
) -> Result<Option<Installation>, SeveralInstallations> {
    let found = all(cluster, Retries::Usual).await;
    if let Some(chosen) = chosen {
        let mut others = found.unwrap_or_default();
        others.remove(chosen);
        if !others.is_empty() {
            let others = joined(&others);
            let message =
                format!("the policies of the other installations were left out: {others}");
            notices.push(Notice::warning(message));
        }
        return Ok(Some(chosen.clone()));
    }
    let error = match found {
        Ok(found) if found.len() > 1 => return Err(SeveralInstallations(found)),
        Ok(mut found) => {
            if found.is_empty() {
                let message =
                    "found no installation of Usher's chart, so there is no configured set";
                notices.push(Notice::warning(message.to_owned()));
            }
            return Ok(found.pop_first());
        }
        Err(error) => error,
    };
    // A user who may not search the cluster may still read the usual place.
    let usual = named("usher-system", DEFAULT_NAME);
    if configuration(cluster, &usual).await.is_ok() {
        return Ok(Some(usual));
    }
    notices.push(Notice::error(format!(
        "the installed Usher's configured set did not run, since it could not be found ({error}); \
         name it with --installation"
    )));
    Ok(None)
}

/// The installations that webhook configurations lead to. Any tenant can label a
/// ConfigMap, so those count only where no such configuration is to be seen.
pub async fn all(cluster: &Cluster, retries: Retries) -> Result<BTreeSet<Installation>, ListError> {
    let list =
        async |resource| (cluster.list_everywhere(&resource, Some(CHART_LABEL), retries)).await;
    let (mutating, validating) = tokio::join!(
        list(resources::webhook_configurations(Phase::Mutate)),
        list(resources::webhook_configurations(Phase::Validate)),
    );
    let configurations = Vec::from_iter(mutating.iter().chain(&validating).flatten());
    let registered = BTreeSet::from_iter(configurations.iter().filter_map(|it| registrant(it)));
    if !registered.is_empty() {
        return Ok(registered);
    }
    let config_maps = match list(resources::config_maps()).await {
        Err(_) if mutating.is_ok() && validating.is_ok() && configurations.is_empty() => Vec::new(),
        listed => listed?,
    };
    let with_set = (config_maps.iter()).filter(|it| it["data"][CONFIG_KEY].is_string());
    let name = |it| named(metadata(it, "namespace"), metadata(it, "name"));
    Ok(with_set.map(name).collect())
}

/// The installation that a webhook configuration calls. With a `url`, only Helm's mark says which.
fn registrant(configuration: &Value) -> Option<Installation> {
    let service = &webhooks::main_webhook(configuration)?["clientConfig"]["service"];
    let marked = &configuration["metadata"]["annotations"]["meta.helm.sh/release-namespace"];
    let namespace = service["namespace"].as_str().or(marked.as_str())?;
    Some(named(namespace, metadata(configuration, "name")))
}
