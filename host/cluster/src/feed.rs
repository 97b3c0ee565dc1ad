//! Objects that Usher follows for its own sake, not for a policy's lookups.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use usher_contract::{PathSet, Unknown};

use crate::Cluster;
use crate::discovery::Resource;
use crate::watch::{Contents, Watcher};
use usher_objects::Table;

/// Objects, kept current. The watch ends with the last clone.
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

    /// Follows a namespaced kind in all namespaces. It holds only these paths,
    /// which must include name and namespace, of the objects that pass the test.
    pub fn everywhere(
        cluster: &Arc<Cluster>,
        [api_version, kind, plural]: [&str; 3],
        paths: &PathSet,
        only: fn(&Value) -> bool,
    ) -> Self {
        let mut resource = Resource::known(api_version, kind, plural, None);
        resource.namespaced = true;
        let (sender, contents) = watch::channel(Err(Unknown::NotSynced));
        let watcher = Watcher::for_feed(Arc::clone(cluster), resource, sender);
        Self::run(watcher.narrow(paths.clone(), only), contents, "")
    }

    fn start(cluster: &Arc<Cluster>, resource: Resource, namespace: &str) -> Self {
        let (sender, contents) = watch::channel(Err(Unknown::NotSynced));
        let watcher = Watcher::for_feed(Arc::clone(cluster), resource, sender);
        Self::run(watcher, contents, namespace)
    }

    fn run(watcher: Watcher, contents: watch::Receiver<Contents>, namespace: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            contents,
            _watcher: Arc::new(AbortOnDropHandle::new(tokio::spawn(watcher.run()))),
        }
    }

    /// Whether anything may have happened since all objects were last read.
    pub fn has_changed(&self) -> bool {
        self.contents.has_changed().unwrap_or(false)
    }

    /// One object, if the kind has been listed.
    pub fn get(&self, namespace: &str, name: &str) -> Result<Option<Arc<Value>>, Unknown> {
        let contents = self.contents.borrow();
        Ok(contents
            .as_ref()
            .map_err(|reason| *reason)?
            .get(namespace, name))
    }

    /// Visits the objects of all namespaces. False if the kind has not been listed.
    pub async fn visit(&mut self, mut each: impl FnMut(&Value)) -> bool {
        let objects = (self.contents.borrow_and_update().as_ref().ok()).map(Table::snapshot);
        let Some(objects) = objects else {
            return false;
        };
        for object in objects {
            each(&object);
            // Admission requests share this thread.
            tokio::task::coop::consume_budget().await;
        }
        true
    }

    /// The objects, by name. `Unavailable` means that the kind is not served.
    pub fn objects(&mut self) -> Result<Vec<Arc<Value>>, Unknown> {
        match &*self.contents.borrow_and_update() {
            Ok(table) => Ok(table.list(&self.namespace, None)),
            Err(reason) => Err(*reason),
        }
    }
}
