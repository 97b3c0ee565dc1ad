//! The labels of the request's Namespace, for `namespaceSelector`.

use serde_json::{Value, json};
use usher_contract::{KindPattern, Unknown};

use super::call::Caller;
use crate::{LabelSelector, PolicyError, halfway_to};

/// The API server puts this label on every Namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(super) struct Selection {
    pub matches: bool,
    /// The Namespace was not to be found, so only its name was used.
    pub guessed: bool,
}

pub(super) async fn select(
    selector: &LabelSelector,
    caller: &Caller<'_>,
) -> Result<Selection, PolicyError> {
    // As in Kubernetes, the selector does not apply to cluster-scoped objects.
    let Some(name) = caller.request.own_namespace() else {
        return Ok(Selection {
            matches: true,
            guessed: false,
        });
    };
    let mut labels = json!({});
    let mut guessed = false;
    if selector.keys().any(|key| key != NAME_LABEL) {
        let known = match caller.namespace_labels.get() {
            Some(known) => known,
            None => {
                let found = look_up(name, caller).await;
                caller.namespace_labels.get_or_init(|| found)
            }
        };
        match known {
            Ok(Some(found)) if found.is_object() => labels = found.clone(),
            Ok(Some(_)) => {}
            Ok(None) | Err(Unknown::NoSource) => guessed = true,
            Err(reason) => return Err(PolicyError::Namespace(*reason)),
        }
    }
    labels[NAME_LABEL] = name.into();
    Ok(Selection {
        matches: selector.matches(&labels),
        guessed,
    })
}

async fn look_up(name: &str, caller: &Caller<'_>) -> Result<Option<Value>, Unknown> {
    let request = caller.request;
    let labels = |namespace: &Value| namespace["metadata"]["labels"].clone();
    if request.is_core("Namespace") {
        return Ok(request
            .needed_part()
            .or(request.old_object.as_ref())
            .map(labels));
    }
    let kind = KindPattern::exact("", "Namespace");
    let get = |fresh| {
        caller
            .lookups
            .get(&kind, "", name, fresh, halfway_to(caller.deadline))
    };
    let found = match get(false).await {
        // A bundle creates its Namespace a moment before what is in it.
        Ok(None) | Err(Unknown::NotSynced) => get(true).await,
        answer => answer,
    };
    Ok(found?.as_deref().map(labels))
}
