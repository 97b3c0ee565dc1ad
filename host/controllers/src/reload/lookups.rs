//! Keeps the lookups in step with the policies that make them.

use std::sync::Arc;

use futures::FutureExt;
use usher_cluster::{Caches, Cluster};
use usher_contract::LookupNeed;
use usher_pipeline::{Lookups, NoLookups, Pipeline, Policy};

use crate::reload::StateFiles;

/// Where the server's lookups go.
pub enum Source {
    Nowhere,
    State(StateFiles),
    Cluster(Arc<Cluster>),
}

impl Source {
    /// The cluster, if that is where lookups go.
    pub fn cluster(&self) -> Option<&Arc<Cluster>> {
        match self {
            Self::Cluster(cluster) => Some(cluster),
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Declared {
    caches: Arc<Caches>,
    needs: Vec<LookupNeed>,
}

/// The lookups in use, and the caches that are filling to replace them.
pub(crate) struct LookupCaches {
    pub source: Source,
    current: Option<Declared>,
    next: Option<Declared>,
}

fn needs_of(policies: Vec<Arc<Policy>>) -> Vec<LookupNeed> {
    Pipeline::new(policies, Arc::new(NoLookups)).lookup_needs()
}

impl LookupCaches {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            current: None,
            next: None,
        }
    }

    /// Starts to fill the caches that these policies need.
    pub fn prepare(&mut self, policies: Vec<Arc<Policy>>) {
        let Some(cluster) = self.source.cluster() else {
            return;
        };
        let needs = needs_of(policies);
        if let Some(current) = self.current.as_ref().filter(|it| it.needs == needs) {
            self.next = Some(current.clone());
            return;
        }
        let caches = Arc::new(match self.next.as_ref() {
            Some(latest) => latest.caches.redeclare(&needs),
            None => Caches::start(Arc::clone(cluster), &needs),
        });
        self.next = Some(Declared { caches, needs });
    }

    /// Whether the caches that were prepared last can answer.
    pub fn is_synced(&self) -> bool {
        (self.next.as_ref()).is_none_or(|next| next.caches.synced().now_or_never().is_some())
    }

    /// Puts the caches that were prepared last to use.
    pub fn advance(&mut self) {
        self.current.clone_from(&self.next);
    }

    /// Whether the lookups in use hold all that this policy reads.
    pub fn covers(&self, policy: &Arc<Policy>) -> bool {
        self.current.as_ref().is_none_or(|current| {
            let needs = needs_of(vec![Arc::clone(policy)]);
            needs.iter().all(|need| current.needs.contains(need))
        })
    }

    pub fn lookups(&self) -> Arc<dyn Lookups> {
        match (&self.source, &self.current) {
            (Source::State(files), _) => files.state.clone(),
            (_, Some(current)) => current.caches.clone(),
            (_, None) => Arc::new(NoLookups),
        }
    }
}
