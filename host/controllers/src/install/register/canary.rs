//! Proves that the API server can call Usher, before any request depends on that.
//!
//! Each configuration gets a second webhook at the same address. It matches one labelled
//! ConfigMap in Usher's namespace, so a dry run of that shows whether a call gets through.

use serde_json::{Value, json};
use usher_cluster::{ApiError, Cluster};
use usher_contract::Phase;
use usher_server::{CANARY_ANSWER, CANARY_NAME};

use super::webhook::{self, NAME_LABEL};
use crate::Installation;
use crate::reload::config_maps;

/// Shorter than a controller's own limit, so that the API server gets to say what went wrong.
const TIMEOUT_SECONDS: u32 = 5;

/// What a dry run showed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NotProved {
    #[error(
        "the API server cannot reach Usher: {0}. If that is a timeout or a refused connection, let the \
         control plane through firewalls and NetworkPolicies to Usher's port, or see the chart's `port` and `hostNetwork`"
    )]
    Unreachable(String),
    #[error("the canary's dry run did not call Usher")]
    NotCalled,
    #[error("the canary's dry run failed: {0}")]
    Failed(ApiError),
}

fn label(installation: &Installation, phase: Phase) -> Value {
    json!({format!("usher.dev/canary-{}", webhook::route(phase)): installation.label_value()})
}

/// Adds the canary to a configuration, or brings it up to date.
pub(super) fn set(
    configuration: &mut Value,
    client_config: &Value,
    installation: &Installation,
    phase: Phase,
) {
    let canary = webhook::own(configuration, CANARY_NAME, client_config.clone());
    canary["failurePolicy"] = "Fail".into();
    canary["timeoutSeconds"] = TIMEOUT_SECONDS.into();
    canary["rules"] = json!([{
        "apiGroups": [""], "apiVersions": ["v1"], "scope": "Namespaced",
        "operations": ["CREATE"], "resources": ["configmaps"],
    }]);
    // Some clusters add expressions of their own to these.
    canary["namespaceSelector"]["matchLabels"] = json!({NAME_LABEL: installation.namespace});
    canary["objectSelector"]["matchLabels"] = label(installation, phase);
}

/// Sends the dry run that only this phase's canary matches. An admission policy can refuse
/// it between the two phases, so the mutating canary may have to speak for the validating one.
pub(crate) async fn probe(
    cluster: &Cluster,
    installation: &Installation,
    phase: Phase,
) -> Result<(), NotProved> {
    match send(cluster, installation, phase).await {
        Err(NotProved::Failed(_)) if phase == Phase::Validate => {
            send(cluster, installation, Phase::Mutate).await
        }
        outcome => outcome,
    }
}

async fn send(
    cluster: &Cluster,
    installation: &Installation,
    phase: Phase,
) -> Result<(), NotProved> {
    let metadata = json!({"name": CANARY_NAME, "labels": label(installation, phase)});
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let object = cluster.object(
        &config_maps::resource(),
        &installation.namespace,
        CANARY_NAME,
    );
    let error = match object.dry_run(&config_map).await {
        Ok(warnings) if warnings.iter().any(|it| it.contains(CANARY_ANSWER)) => return Ok(()),
        Ok(_) => return Err(NotProved::NotCalled),
        Err(error) => error,
    };
    if let ApiError::Rejected(_, message) = &error
        && let Some((_, cause)) = message.split_once(&format!("webhook \"{CANARY_NAME}\": "))
    {
        let cause = cause.trim_start_matches("failed to call webhook: ");
        return Err(NotProved::Unreachable(cause.to_owned()));
    }
    Err(NotProved::Failed(error))
}
