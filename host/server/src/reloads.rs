//! Metrics of which policies are in force, and of changes to them.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::metrics::{ByPolicy, PolicyName, add};

/// The metrics that the reloader sets.
pub struct ReloadMetrics {
    reloads: Family<[(&'static str, &'static str); 1], Counter>,
    loaded: Family<ByPolicy, Gauge>,
    stale: Family<ByPolicy, Gauge>,
}

fn labels(policy: &str) -> ByPolicy {
    let policy = PolicyName(Arc::from(policy));
    ByPolicy { policy }
}

impl ReloadMetrics {
    #[rustfmt::skip]
    pub(crate) fn new(all: &mut Registry) -> Self {
        let metrics = Self {
            reloads: add(all, "policy_reloads", "Changes to policies or their files", Family::default()),
            loaded: add(all, "policy_loaded", "Whether some version of a policy is in force", Family::default()),
            stale: add(all, "policy_stale", "Whether a bad change left an earlier version in force", Family::default()),
        };
        // Each series starts at zero, because `increase` misses one that first appears at one.
        for outcome in ["success", "failure"] {
            drop(metrics.reloads.get_or_create(&[("outcome", outcome)]));
        }
        metrics
    }

    /// Counts a change that was applied, or one that was not.
    pub fn count(&self, succeeded: bool) {
        let outcome = if succeeded { "success" } else { "failure" };
        self.reloads.get_or_create(&[("outcome", outcome)]).inc();
    }

    /// Records a policy's state.
    pub fn set(&self, policy: &str, loaded: bool, stale: bool) {
        let labels = labels(policy);
        self.loaded.get_or_create(&labels).set(loaded.into());
        self.stale.get_or_create(&labels).set(stale.into());
    }

    /// Drops the state of a policy that has gone.
    pub fn remove(&self, policy: &str) {
        let labels = labels(policy);
        self.loaded.remove(&labels);
        self.stale.remove(&labels);
    }
}
