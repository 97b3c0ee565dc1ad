//! Keeps the objects of one kind in memory, in step with the cluster.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;
use usher_contract::{EVERY_NAMESPACE, KindPattern, PathSet, Unknown};
use usher_objects::Table;

use crate::resource::Scope;
use crate::watcher::Watcher;
use crate::{Cluster, ListError, ObjectName, Resource, WatchEvent};

/// A kind's objects, or why there are none to be had.
pub(crate) type Contents = Result<Table, Unknown>;

/// Who reads a store.
pub(crate) enum Purpose {
    /// Policies' lookups, which filter by these paths.
    Lookups { indexes: Vec<String> },
    /// The reloader, for Policy objects and modules.
    Policies,
    /// A controller, which wants only some objects and is told which have changed.
    Controller {
        keep: fn(&Value) -> bool,
        changed: mpsc::UnboundedSender<ObjectName>,
    },
}

/// Objects, kept current. They stay readable through an outage. The watch ends with the last clone.
#[derive(Clone)]
pub struct Store {
    namespace: String,
    pub(crate) contents: watch::Receiver<Contents>,
    /// When the contents were last known to be current.
    pub(crate) current: watch::Receiver<Instant>,
    _task: Arc<AbortOnDropHandle<()>>,
}

impl Store {
    /// Follows every object of a cluster-scoped kind, which need not be served yet.
    pub fn all(cluster: &Arc<Cluster>, resource: Resource) -> Self {
        let watcher = Watcher::of_resource(cluster, resource, Scope::default());
        Self::start(watcher, PathSet::whole(), Purpose::Policies)
    }

    /// The same, for a kind whose version has to be discovered.
    pub fn all_of_kind(cluster: &Arc<Cluster>, kind: KindPattern) -> Self {
        let watcher = Watcher::of_kind(cluster, kind, Scope::default());
        Self {
            namespace: EVERY_NAMESPACE.to_owned(),
            ..Self::start(watcher, PathSet::whole(), Purpose::Policies)
        }
    }

    /// Follows one object, which need not exist yet.
    pub fn one(cluster: &Arc<Cluster>, resource: Resource, namespace: &str, name: &str) -> Self {
        let scope = cluster.object(&resource, namespace, name).scope();
        let watcher = Watcher::of_resource(cluster, resource, scope);
        let store = Self::start(watcher, PathSet::whole(), Purpose::Policies);
        Self {
            namespace: namespace.to_owned(),
            ..store
        }
    }

    /// Follows a kind in all namespaces. It holds only these paths, which must include
    /// name and namespace, of the objects that `keep` accepts. It sends the name of
    /// each object that enters or leaves the store, or changes in it.
    pub fn filtered(
        cluster: &Arc<Cluster>,
        resource: Resource,
        paths: &PathSet,
        keep: fn(&Value) -> bool,
        changed: mpsc::UnboundedSender<ObjectName>,
    ) -> Self {
        let watcher = Watcher::of_resource(cluster, resource, Scope::default());
        Self::start(
            watcher,
            paths.clone(),
            Purpose::Controller { keep, changed },
        )
    }

    pub(crate) fn start(watcher: Watcher, paths: PathSet, purpose: Purpose) -> Self {
        let (sender, contents) = watch::channel(Err(Unknown::NotSynced));
        let current = watcher.current.subscribe();
        let writer = Writer {
            watcher,
            paths,
            purpose,
            contents: sender,
            next: None,
        };
        let _task = Arc::new(AbortOnDropHandle::new(tokio::spawn(writer.run())));
        Self {
            namespace: String::new(),
            contents,
            current,
            _task,
        }
    }

    /// Whether anything has happened since [`objects`](Self::objects) was last called.
    pub fn has_changed(&self) -> bool {
        self.contents.has_changed().unwrap_or(false)
    }

    /// One object, if the kind has been listed.
    pub fn get(&self, namespace: &str, name: &str) -> Result<Option<Arc<Value>>, Unknown> {
        self.read(|table| table.get(namespace, name))
    }

    /// The objects of [`all`](Self::all) or [`one`](Self::one), by name.
    /// `Unavailable` means that the kind is not served.
    pub fn objects(&mut self) -> Result<Vec<Arc<Value>>, Unknown> {
        self.contents.mark_unchanged();
        self.read(|table| table.list(&self.namespace, None))
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&Table) -> T) -> Result<T, Unknown> {
        self.contents
            .borrow()
            .as_ref()
            .map(read)
            .map_err(|reason| *reason)
    }
}

/// Applies a watcher's events to a store.
struct Writer {
    watcher: Watcher,
    paths: PathSet,
    purpose: Purpose,
    contents: watch::Sender<Contents>,
    /// A list fills this table and then swaps it in, so that no reader sees half of one.
    next: Option<Table>,
}

impl Writer {
    async fn run(mut self) {
        loop {
            match self.watcher.next().await {
                WatchEvent::Listing => self.begin_list(),
                WatchEvent::Put(object) => self.apply(object, true),
                WatchEvent::Deleted(object) => self.apply(object, false),
                WatchEvent::Listed => self.end_list().await,
                WatchEvent::Refused(error) => {
                    let reason = match error {
                        ListError::Forbidden(_) => Unknown::Forbidden,
                        _ => Unknown::Unavailable,
                    };
                    drop(self.contents.send_replace(Err(reason)));
                    self.warn();
                }
                WatchEvent::Interrupted(_) => self.warn(),
                WatchEvent::Resumed => tracing::info!(kind = %self.watcher.kind, "watching again"),
            }
        }
    }

    fn begin_list(&mut self) {
        let table = self.next.insert(Table::new(self.watcher.namespaced));
        if let Purpose::Lookups { indexes } = &self.purpose {
            indexes.iter().for_each(|path| table.index(path));
        }
    }

    async fn end_list(&mut self) {
        let Some(table) = self.next.take() else {
            return;
        };
        let objects = table.len();
        let old = self.contents.send_replace(Ok(table));
        if old.is_err() {
            tracing::info!(kind = %self.watcher.kind, objects, "cache synced");
        }
        if let Purpose::Controller { changed, .. } = &self.purpose {
            let new = self.contents.borrow().as_ref().map(Table::snapshot).ok();
            for object in old.iter().map(Table::snapshot).chain(new).flatten() {
                changed.send(ObjectName::of(&object)).ok();
                // Admission requests share this thread.
                tokio::task::coop::consume_budget().await;
            }
        }
    }

    fn apply(&mut self, mut object: Value, mut stays: bool) {
        let mut listener = None;
        if let Purpose::Controller { keep, changed } = &self.purpose {
            stays &= keep(&object);
            listener = Some(changed);
        }
        if !self.paths.is_whole() {
            object = serde_json::to_value(self.paths.prune(&object)).unwrap_or(object);
        }
        if let Some(table) = &mut self.next {
            if stays {
                table.insert(object);
            }
            return;
        }
        self.contents.send_modify(|contents| {
            let Ok(table) = contents else { return };
            // The listener cannot read the table until this change is complete.
            if let Some(listener) = listener
                && table.stored(&object).as_ref() != stays.then_some(&object)
            {
                listener.send(ObjectName::of(&object)).ok();
            }
            match stays {
                true => table.insert(object),
                false => table.remove(&object),
            }
        });
    }

    fn warn(&self) {
        let error = self.watcher.last_error().map(tracing::field::display);
        let effect = match (&self.purpose, &*self.contents.borrow()) {
            (Purpose::Controller { .. }, _) => "its changes are not acted on",
            (Purpose::Policies, Err(Unknown::Unavailable)) => "waiting for its CRD",
            (Purpose::Policies, _) => "policies stay as they are",
            (_, Ok(_)) => "lookups answer from the cache",
            (_, Err(Unknown::NotSynced)) => "not ready until it has synced",
            (_, Err(Unknown::Forbidden)) => {
                "lookups answer unknown until RBAC allows list and watch"
            }
            (_, Err(_)) => "lookups answer unknown",
        };
        tracing::warn!(kind = %self.watcher.kind, error, "cannot watch; {effect}");
    }
}
