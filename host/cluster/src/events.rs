//! Watch events, and the events of several watches merged into one stream.

use std::sync::Arc;

use futures::stream::{self, BoxStream, SelectAll, StreamExt};
use serde_json::Value;
use usher_contract::KindPattern;

use crate::resource::Scope;
use crate::watcher::Watcher;
use crate::{Cluster, ListError, ObjectApi};

/// What happened to one watched kind.
#[derive(Debug)]
pub enum WatchEvent {
    /// A list begins: at the start, and whenever a watch cannot be resumed.
    Listing,
    /// An object was listed, added or modified.
    Put(Value),
    /// The list is complete. Whatever was not put since it began is gone.
    Listed,
    /// An object is gone.
    Deleted(Value),
    /// The kind cannot be listed until someone changes the cluster. It is tried again.
    Refused(ListError),
    /// The watch failed for this reason. It is tried again.
    Interrupted(String),
    /// The watch works again, after being refused or interrupted.
    Resumed,
}

/// Watches that make progress while they are read, and end when dropped.
pub struct Watches(SelectAll<BoxStream<'static, (KindPattern, WatchEvent)>>);

impl Watches {
    /// Follows kinds in one namespace or in all.
    pub fn start(
        cluster: &Arc<Cluster>,
        kinds: impl IntoIterator<Item = KindPattern>,
        namespace: Option<&str>,
    ) -> Self {
        let watcher = |kind| Watcher::of_kind(cluster, kind, Scope::namespace(namespace));
        Self::merge(kinds.into_iter().map(watcher))
    }

    /// Follows single objects, which need not exist yet.
    pub fn of_objects<'a>(
        cluster: &Arc<Cluster>,
        objects: impl Iterator<Item = &'a ObjectApi>,
    ) -> Self {
        Self::merge(
            objects.map(|it| Watcher::of_resource(cluster, it.resource.clone(), it.scope())),
        )
    }

    fn merge(watchers: impl Iterator<Item = Watcher>) -> Self {
        let next = |mut watcher: Watcher| async move {
            let event = watcher.next().await;
            Some(((watcher.kind.clone(), event), watcher))
        };
        Self(
            watchers
                .map(|watcher| stream::unfold(watcher, next).boxed())
                .collect(),
        )
    }

    /// The next event. Each watch's come in order, and cancelling the call loses none.
    pub async fn recv(&mut self) -> Option<(KindPattern, WatchEvent)> {
        self.0.next().await
    }
}
