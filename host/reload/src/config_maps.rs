//! Modules kept in ConfigMaps, in Usher's own namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use usher_cluster::{Cluster, Feed};
use usher_contract::Unknown;
use usher_loader::CONFIG_MAP_SCHEME;

use crate::wanted::{Failure, Origin};

/// One watch for each ConfigMap that is named, so that no other is ever held.
pub(crate) struct ConfigMaps {
    cluster: Arc<Cluster>,
    namespace: String,
    feeds: BTreeMap<String, Feed>,
    /// Those that have been asked for since the last sweep.
    used: BTreeMap<String, Feed>,
}

impl ConfigMaps {
    pub fn new(cluster: Arc<Cluster>, namespace: String) -> Self {
        Self {
            cluster,
            namespace,
            feeds: BTreeMap::new(),
            used: BTreeMap::new(),
        }
    }

    pub fn has_changed(&self) -> bool {
        self.feeds.values().any(Feed::has_changed)
    }

    /// Ends the watches that nothing has asked for since the last call.
    pub fn sweep(&mut self) {
        self.feeds = std::mem::take(&mut self.used);
    }

    /// What `configmap://NAME/KEY` stands for at present.
    pub fn origin(&mut self, module: &str) -> Origin {
        let Some((name, key)) = split(module) else {
            return Origin::Failed(Failure::invalid(format!(
                "spec.module: write {CONFIG_MAP_SCHEME}NAME/KEY; the ConfigMap must be in Usher's own namespace"
            )));
        };
        let namespace = &self.namespace;
        let feed = self.used.entry(name.to_owned()).or_insert_with(|| {
            let running = self.feeds.remove(name);
            running.unwrap_or_else(|| Feed::config_map(&self.cluster, namespace, name))
        });
        let cause = match feed.objects().as_deref() {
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

fn split(module: &str) -> Option<(&str, &str)> {
    let is_word = |text: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        (1..=253).contains(&text.len()) && text.chars().all(allowed) && !matches!(text, "." | "..")
    };
    let (name, key) = module.strip_prefix(CONFIG_MAP_SCHEME)?.split_once('/')?;
    (is_word(name) && is_word(key)).then_some((name, key))
}
