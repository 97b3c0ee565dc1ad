//! The changes to several kinds, merged into one stream.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;
use usher_contract::KindPattern;

use crate::watch::Watcher;
use crate::{Cluster, ListError};

/// What happened to one kind.
#[derive(Debug)]
pub enum Change {
    /// A list begins: at the start, and whenever a watch cannot be resumed.
    Listing,
    /// An object exists, and is now like this.
    Put(Value),
    /// The list is whole. Whatever was not put since it began is gone.
    Listed,
    /// An object is gone.
    Deleted(Value),
    /// The kind cannot be listed. It is tried again.
    Refused(ListError),
    /// The watch failed for this reason. It is tried again.
    Interrupted(String),
    /// It works again.
    Resumed,
}

pub(crate) struct Outlet {
    pub(crate) kind: KindPattern,
    pub(crate) namespace: Option<String>,
    sender: UnboundedSender<(KindPattern, Change)>,
}

impl Outlet {
    pub(crate) fn send(&self, change: Change) {
        // With no receiver, the watcher is about to be stopped.
        self.sender.send((self.kind.clone(), change)).ok();
    }

    pub(crate) fn event(&self, event_type: &str, object: Value) {
        match event_type {
            "ADDED" | "MODIFIED" => self.send(Change::Put(object)),
            "DELETED" => self.send(Change::Deleted(object)),
            _ => {}
        }
    }
}

/// Watches that end when this is dropped. The queue has no bound, so read it
/// on the thread that runs them: a slow reader then slows the watches.
pub struct Changes {
    receiver: UnboundedReceiver<(KindPattern, Change)>,
    _watchers: Vec<AbortOnDropHandle<()>>,
}

impl Changes {
    /// Follows the kinds in one namespace or in all, on the current Tokio runtime.
    pub fn start(
        cluster: &Arc<Cluster>,
        kinds: impl IntoIterator<Item = KindPattern>,
        namespace: Option<&str>,
    ) -> Self {
        let (sender, receiver) = unbounded_channel();
        let watch = |kind| {
            let outlet = Outlet {
                kind,
                namespace: namespace.map(str::to_owned),
                sender: sender.clone(),
            };
            let watcher = Watcher::for_changes(Arc::clone(cluster), outlet);
            AbortOnDropHandle::new(tokio::spawn(watcher.run()))
        };
        Self {
            receiver,
            _watchers: kinds.into_iter().map(watch).collect(),
        }
    }

    /// The next change. Each kind's come in order.
    pub async fn recv(&mut self) -> Option<(KindPattern, Change)> {
        self.receiver.recv().await
    }
}
