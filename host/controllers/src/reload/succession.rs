//! Keeps a new replica out while one that is serving has a policy that it lacks, so
//! that a rollout stops there. With no such replica it serves as well as it can.

use std::sync::Arc;
use std::time::{Duration, Instant};

use usher_cluster::Cluster;

use crate::Installation;
use crate::replicas::{self, PolicyReport, PolicyState, ReplicaReport};

const RECHECK: Duration = Duration::from_secs(1);

pub(crate) struct Succession {
    cluster: Arc<Cluster>,
    installation: Installation,
    checked: Option<Instant>,
    /// The policies that it was last held back for.
    logged: Vec<String>,
}

impl Succession {
    pub fn new(cluster: Arc<Cluster>, installation: Installation) -> Self {
        Self {
            cluster,
            installation,
            checked: None,
            logged: Vec::new(),
        }
    }

    /// Whether a replica with this report may go ready.
    pub async fn allows(&mut self, own: &ReplicaReport) -> bool {
        let is_whole = |policy: &PolicyReport| policy.state != PolicyState::NotLoaded;
        if own.objects_error.is_none() && own.policies.iter().all(is_whole) {
            return true;
        }
        if self.checked.is_some_and(|at| at.elapsed() < RECHECK) {
            return false;
        }
        let others = replicas::running(&self.cluster, &self.installation).await;
        self.checked = Some(Instant::now());
        let policies = match others {
            Ok(others) => lacking(own, &others),
            // Without leave to read Leases there is nothing to wait for.
            Err(error) => return !error.is_transient(),
        };
        if !policies.is_empty() && policies != self.logged {
            tracing::warn!(
                ?policies,
                "not ready, since another replica runs what this one cannot"
            );
        }
        self.logged = policies;
        self.logged.is_empty()
    }
}

/// The policies that a ready replica runs, and that this one should but cannot. One
/// that it no longer wants does not count: the other may just be behind.
fn lacking(own: &ReplicaReport, others: &[ReplicaReport]) -> Vec<String> {
    let is_lacking = |theirs: &&PolicyReport| {
        let is_same = |it: &&PolicyReport| it.name == theirs.name && it.uid == theirs.uid;
        match own.policies.iter().find(is_same) {
            Some(own) => own.state == PolicyState::NotLoaded,
            None => own.objects_error.is_some() && theirs.uid.is_some(),
        }
    };
    let ready = others.iter().filter(|other| other.unready.is_none());
    let running = (ready.flat_map(|other| &other.policies)).filter(|it| it.state.is_running());
    let mut names: Vec<_> = running
        .filter(is_lacking)
        .map(|it| it.name.clone())
        .collect();
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn report(fields: Value) -> ReplicaReport {
        serde_json::from_value(fields).expect("a report")
    }

    #[test]
    fn only_a_wanted_policy_that_a_ready_replica_runs_is_lacking() {
        let with = |state| json!({"policies": [{"name": "p", "uid": "1", "state": state}]});
        let mut unready = with("in-force");
        unready["unready"] = "shutting down".into();
        let configured = json!({"policies": [{"name": "p", "state": "in-force"}]});
        for (own, other, is_lacking) in [
            (with("not-loaded"), with("in-force"), true),
            (with("not-loaded"), with("stale"), true),
            (with("not-loaded"), with("not-loaded"), false),
            (with("not-loaded"), unready, false),
            (with("not-loaded"), configured.clone(), false),
            (with("stale"), with("in-force"), false),
            (json!({}), with("in-force"), false),
            (json!({"objectsError": "forbidden"}), with("in-force"), true),
            (json!({"objectsError": "forbidden"}), configured, false),
        ] {
            let found = lacking(&report(own.clone()), &[report(other.clone())]);
            assert_eq!(!found.is_empty(), is_lacking, "{own} beside {other}");
        }
    }
}
