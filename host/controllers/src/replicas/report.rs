//! One replica's account of itself. Other releases read it too, so fields are only ever added.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

/// What a replica runs, and what keeps it from working.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaReport {
    /// Its host name, which is its Pod's.
    pub name: String,
    pub version: String,
    /// Why `/readyz` fails.
    pub unready: Option<String>,
    pub is_stopping: bool,
    /// When the certificate that it serves ends, in seconds since the epoch.
    pub certificate_expiry: Option<i64>,
    /// Why the webhook configurations do not cover its policies.
    pub registration_error: Option<String>,
    /// Why it runs an earlier configuration file.
    pub config_error: Option<String>,
    /// The hash of the configuration file that it has last dealt with, if it has just one.
    pub config_digest: Option<String>,
    pub watches_policies: bool,
    /// Why it cannot list the Policy objects.
    pub objects_error: Option<String>,
    /// Why a new replica would not find the last good versions.
    pub last_good_error: Option<String>,
    pub policies: Vec<PolicyReport>,
    /// What `usher config check` says of those in force, or the first few of that.
    pub rule_problems: Vec<RuleProblem>,
}

pub(crate) fn digest(config: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(config))
}

/// A rule that cannot do what it says.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
pub struct RuleProblem {
    pub policy: String,
    pub code: String,
    pub message: String,
}

/// One policy of a replica.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
pub struct PolicyReport {
    pub name: String,
    /// The Policy object's, or None for a configured policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// The Policy object's, once that version has loaded or failed.
    pub generation: i64,
    /// That of the version in force, or else of the spec.
    pub mode: usher_pipeline::Mode,
    pub state: PolicyState,
    /// Why its spec is not in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What runs for a policy, from best to worst.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PolicyState {
    InForce,
    /// A Policy object of the same name runs in its place.
    Overridden,
    /// Its first version has yet to load or fail.
    Loading,
    /// Its last good version runs.
    Stale,
    #[default]
    NotLoaded,
}

impl PolicyState {
    /// Whether some version of the policy judges requests.
    pub fn is_running(self) -> bool {
        matches!(self, Self::InForce | Self::Stale)
    }
}

/// This replica's report. Each controller keeps its own part up to date.
#[derive(Clone, Default)]
pub struct OwnReport(pub(crate) watch::Sender<ReplicaReport>);

impl OwnReport {
    pub(crate) fn update(&self, change: impl FnOnce(&mut ReplicaReport)) {
        self.0.send_if_modified(|report| {
            let before = report.clone();
            change(report);
            *report != before
        });
    }
}
