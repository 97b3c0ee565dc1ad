//! Modules kept in ConfigMaps, in Usher's own namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use usher_cluster::{Cluster, Resource, Store};
use usher_contract::Unknown;
use usher_pipeline::ModuleRef;
use usher_sandbox::Module;

use crate::reload::wanted::{Failure, Origin};

/// One watch for each ConfigMap that is named, so that no other is ever held.
pub(crate) struct ConfigMaps {
    cluster: Arc<Cluster>,
    namespace: String,
    stores: BTreeMap<String, Store>,
    /// Those that have been asked for since the last sweep.
    used: BTreeMap<String, Store>,
}

impl ConfigMaps {
    pub fn new(cluster: Arc<Cluster>, namespace: String) -> Self {
        Self {
            cluster,
            namespace,
            stores: BTreeMap::new(),
            used: BTreeMap::new(),
        }
    }

    pub fn has_changed(&self) -> bool {
        self.stores.values().any(Store::has_changed)
    }

    /// Ends the watches that nothing has asked for since the last call.
    pub fn sweep(&mut self) {
        self.stores = std::mem::take(&mut self.used);
    }

    /// What `configmap://NAME/KEY` stands for at present.
    pub fn origin(&mut self, module: &ModuleRef) -> Origin {
        let (name, key) = match split(module) {
            Ok(parts) => parts,
            Err(failure) => return Origin::Failed(failure),
        };
        let namespace = &self.namespace;
        let store = self.used.entry(name.to_owned()).or_insert_with(|| {
            let running = self.stores.remove(name);
            running.unwrap_or_else(|| Store::one(&self.cluster, resource(), namespace, name))
        });
        let encoded = match store.objects() {
            Ok(found) => encoded(found.first().map(Arc::as_ref), namespace, name, key),
            Err(Unknown::NotSynced) => return Origin::Waiting,
            Err(_) => Err(format!(
                "Usher may not list and watch ConfigMaps in {namespace}"
            )),
        };
        encoded.map_or_else(
            |cause| Origin::Failed(Failure::load(module, cause)),
            Origin::Encoded,
        )
    }
}

pub(crate) fn resource() -> Resource {
    Resource::namespaced("v1", "ConfigMap", "configmaps")
}

/// Reads `configmap://NAME/KEY` once, from Usher's namespace.
pub async fn fetch(
    cluster: &Cluster,
    namespace: &str,
    module: &ModuleRef,
) -> Result<Module, Failure> {
    let (name, key) = split(module)?;
    let found = cluster.object(&resource(), namespace, name).get().await;
    let found = found.map_err(|error| Failure {
        reason: Failure::UNREADABLE,
        ..Failure::load(module, error)
    })?;
    let text =
        encoded(found.as_ref(), namespace, name, key).map_err(|why| Failure::load(module, why))?;
    let bytes = BASE64_STANDARD.decode(&*text);
    Ok(Module::new(
        bytes.map_err(|error| Failure::load(module, error))?,
    ))
}

fn encoded(
    found: Option<&Value>,
    namespace: &str,
    name: &str,
    key: &str,
) -> Result<Arc<str>, String> {
    let found = found
        .ok_or_else(|| format!("there is no ConfigMap {name} in the namespace {namespace}"))?;
    let text = found["binaryData"][key].as_str().map(Arc::from);
    text.ok_or_else(|| format!("the ConfigMap has no key {key} in its binaryData"))
}

/// The name and key of `configmap://NAME/KEY`.
pub(crate) fn split(module: &ModuleRef) -> Result<(&str, &str), Failure> {
    let is_word = |text: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        (1..=253).contains(&text.len()) && text.chars().all(allowed) && !matches!(text, "." | "..")
    };
    if let ModuleRef::ConfigMap(name_and_key) = module
        && let Some((name, key)) = name_and_key.split_once('/')
        && is_word(name)
        && is_word(key)
    {
        return Ok((name, key));
    }
    let fix = "write configmap://NAME/KEY; the ConfigMap must be in Usher's own namespace";
    Err(Failure::invalid(format!("spec.module: {fix}")))
}
