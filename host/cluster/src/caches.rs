//! Lookups answered from watches of just the kinds that policies declare.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use serde_json::Value;
use usher_contract::{AccessDecision, Filter, KindPattern, LookupNeed, PathSet, Unknown};
use usher_kubernetes::kinds;
use usher_objects::Table;
use usher_pipeline::{CacheStatus, Lookups, PullSecret};

use crate::resource::Scope;
use crate::store::{Contents, Purpose};
use crate::watcher::Watcher;
use crate::{Cluster, Store};

/// What is kept of a kind.
#[derive(Clone, Debug, Eq, PartialEq)]
struct Wanted {
    kind: KindPattern,
    paths: PathSet,
    indexes: Vec<String>,
}

struct Cache {
    wanted: Wanted,
    store: Store,
}

/// The watch caches for one set of policies. Dropping it ends the watches.
pub struct Caches {
    cluster: Arc<Cluster>,
    caches: Vec<Arc<Cache>>,
}

impl Caches {
    /// Starts to watch the declared kinds, on the current Tokio runtime.
    pub fn start<'a>(
        cluster: Arc<Cluster>,
        needs: impl IntoIterator<Item = &'a LookupNeed>,
    ) -> Self {
        let caches = Vec::new();
        Self { cluster, caches }.redeclare(needs)
    }

    /// The caches for another set of policies, sharing the watches that have
    /// not changed. These keep answering, so the caller can wait for
    /// [`synced`](Self::synced) and then swap policies and caches together.
    pub fn redeclare<'a>(&self, needs: impl IntoIterator<Item = &'a LookupNeed>) -> Self {
        let cache = |wanted: Wanted| {
            let running = self.caches.iter().find(|cache| cache.wanted == wanted);
            running.cloned().unwrap_or_else(|| self.watch(wanted))
        };
        Self {
            cluster: Arc::clone(&self.cluster),
            caches: union(needs).map(cache).collect(),
        }
    }

    fn watch(&self, wanted: Wanted) -> Arc<Cache> {
        let watcher = Watcher::of_kind(&self.cluster, wanted.kind.clone(), Scope::default());
        let indexes = wanted.indexes.clone();
        let store = Store::start(watcher, wanted.paths.clone(), Purpose::Lookups { indexes });
        Arc::new(Cache { wanted, store })
    }

    /// Waits until every kind is listed, or is known to be forbidden, not served or broken.
    pub async fn synced(&self) {
        let settled = |contents: &Contents| !matches!(contents, Err(Unknown::NotSynced));
        for cache in &self.caches {
            if cache
                .store
                .contents
                .clone()
                .wait_for(settled)
                .await
                .is_err()
            {
                tracing::error!(kind = %cache.wanted.kind, "the watch stopped before it synced");
            }
        }
    }

    fn read<T>(&self, kind: &KindPattern, read: impl FnOnce(&Table) -> T) -> Result<T, Unknown> {
        let group = kinds::group_of(kind);
        let cache = (self.caches.iter())
            .find(|cache| {
                let own = &cache.wanted.kind;
                own.kind == kind.kind
                    && own.group.as_deref() == group
                    && own.version == kind.version
            })
            .ok_or(Unknown::NotSynced)?;
        cache.store.read(read)
    }
}

/// One entry for each kind, however it was spelled, with all that is read of it.
fn union<'a>(needs: impl IntoIterator<Item = &'a LookupNeed>) -> impl Iterator<Item = Wanted> {
    let mut merged = BTreeMap::<KindPattern, LookupNeed>::new();
    for need in needs {
        // A policy that declares a malformed kind does not load.
        let Ok(mut kind) = need.kind.parse::<KindPattern>() else {
            continue;
        };
        kind.group = kinds::group_of(&kind).map(str::to_owned);
        let all = merged
            .entry(kind)
            .or_insert_with(|| LookupNeed::kind(&need.kind));
        all.reads.extend(need.reads.iter().cloned());
        all.reads.extend(need.reads.is_empty().then(String::new));
        all.indexes.extend(need.indexes.iter().cloned());
    }
    merged.into_iter().map(|(kind, mut need)| {
        for paths in [&mut need.reads, &mut need.indexes] {
            paths.sort();
            paths.dedup();
        }
        Wanted {
            kind,
            paths: need.visible().unwrap_or(PathSet::whole()),
            indexes: need.indexes,
        }
    })
}

impl Cache {
    /// None for a kind that is forbidden or not served: it is not going stale.
    fn status(&self) -> Option<CacheStatus> {
        let (objects, bytes) = match &*self.store.contents.borrow() {
            Ok(table) => (table.len(), table.bytes()),
            Err(Unknown::NotSynced) => (0, 0),
            Err(_) => return None,
        };
        Some(CacheStatus {
            kind: self.wanted.kind.to_string(),
            objects,
            bytes,
            age: self.store.current.borrow().elapsed(),
        })
    }
}

impl Lookups for Caches {
    fn pull_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<PullSecret>, Unknown>> {
        self.cluster.pull_secret(namespace, name, deadline)
    }

    fn review_access(
        &self,
        spec: Value,
        deadline: Instant,
    ) -> BoxFuture<'_, Result<AccessDecision, Unknown>> {
        self.cluster.review_access(spec, deadline)
    }

    fn caches(&self) -> Vec<CacheStatus> {
        self.caches
            .iter()
            .filter_map(|cache| cache.status())
            .collect()
    }

    fn get<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        name: &'a str,
        fresh: bool,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        if fresh {
            // An admission request is waiting, so a failure is answered at once.
            let api = self.cluster.api.without_retries();
            return Box::pin(self.cluster.look_up(api, kind, (namespace, name), deadline));
        }
        Box::pin(ready(self.read(kind, |table| table.get(namespace, name))))
    }

    fn list<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        filter: Option<&'a Filter>,
        _deadline: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        Box::pin(ready(
            self.read(kind, |table| table.list(namespace, filter)),
        ))
    }
}
