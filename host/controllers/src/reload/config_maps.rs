//! Modules kept in ConfigMaps, in Usher's own namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use usher_cluster::{Cluster, Resource, Store};
use usher_contract::Unknown;
use usher_pipeline::ModuleRef;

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
        let Some((name, key)) = split(module) else {
            return Origin::Failed(Failure::invalid(
"spec.module: write configmap://NAME/KEY; the ConfigMap must be in Usher's own namespace".to_owned()
));
        };
        let namespace = &self.namespace;
        let store = self.used.entry(name.to_owned()).or_insert_with(|| {
            let running = self.stores.remove(name);
            let resource = Resource::namespaced("v1", "ConfigMap", "configmaps");
            running.unwrap_or_else(|| Store::one(&self.cluster, resource, namespace, name))
        });
        let cause = match store.objects().as_deref() {
            Ok([found, ..]) => match found["binaryData"][key].as_str() {
                Some(encoded) => return Origin::Encoded(encoded.into()),
                None => format!("the ConfigMap has no key {key} in its binaryData"),
            },
            Ok([]) => format!("there is no ConfigMap {name} in the namespace {namespace}"),
            Err(Unknown::NotSynced) => return Origin::Waiting,
            Err(_) => format!("Usher may not list and watch ConfigMaps in {namespace}"),
        };
        Origin::Failed(Failure::load(module, cause))
    }
}

fn split(module: &ModuleRef) -> Option<(&str, &str)> {
    let is_word = |text: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        (1..=253).contains(&text.len()) && text.chars().all(allowed) && !matches!(text, "." | "..")
    };
    let ModuleRef::ConfigMap(name_and_key) = module else {
        return None;
    };
    let (name, key) = name_and_key.split_once('/')?;
    (is_word(name) && is_word(key)).then_some((name, key))
}
