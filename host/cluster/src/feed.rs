//! Objects that Usher follows for its own sake, not for a policy's lookups.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use usher_contract::Unknown;

use crate::Cluster;
use crate::discovery::Resource;
use crate::watch::{Contents, Watcher};

/// Whole objects, kept current. The watch ends with the last clone.
#[derive(Clone)]
pub struct Feed {
    namespace: String,
    contents: watch::Receiver<Contents>,
    _watcher: Arc<AbortOnDropHandle<()>>,
}

impl Feed {
    /// Follows every object of a cluster-scoped kind, which need not be served yet.
    pub fn all(cluster: &Arc<Cluster>, api_version: &str, kind: &str, plural: &str) -> Self {
        Self::start(
            cluster,
            Resource::known(api_version, kind, plural, None),
            "",
        )
    }

    /// Follows one ConfigMap, which need not exist yet.
    pub fn config_map(cluster: &Arc<Cluster>, namespace: &str, name: &str) -> Self {
        let only = Some((namespace.to_owned(), name.to_owned()));
        let resource = Resource::known("v1", "ConfigMap", "configmaps", only);
        Self::start(cluster, resource, namespace)
    }

    fn start(cluster: &Arc<Cluster>, resource: Resource, namespace: &str) -> Self {
        let (sender, contents) = watch::channel(Err(Unknown::NotSynced));
        let watcher = Watcher::for_feed(Arc::clone(cluster), resource, sender);
        Self {
            namespace: namespace.to_owned(),
            contents,
            _watcher: Arc::new(AbortOnDropHandle::new(tokio::spawn(watcher.run()))),
        }
    }

    /// Whether anything may have happened since [`objects`](Self::objects) was called.
    pub fn has_changed(&self) -> bool {
        self.contents.has_changed().unwrap_or(false)
    }

    /// The objects, by name. `Unavailable` means that the kind is not served.
    pub fn objects(&mut self) -> Result<Vec<Arc<Value>>, Unknown> {
        match &*self.contents.borrow_and_update() {
            Ok(table) => Ok(table.list(&self.namespace, None)),
            Err(reason) => Err(*reason),
        }
    }
}
