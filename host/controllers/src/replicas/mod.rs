//! What each replica says of itself, in a Lease of its own. A replica that is starting
//! reads the others' before it takes their place, and `usher status` reads them all.

mod heartbeat;
mod report;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use usher_cluster::{ApiError, Cluster};

pub use heartbeat::Heartbeat;
pub(crate) use report::digest;
pub use report::{OwnReport, PolicyReport, PolicyState, ReplicaReport, RuleProblem};

use crate::{Installation, leader, text};

/// Marks each of an installation's Leases, and names the annotation that holds the report.
pub(crate) const LABEL: &str = "usher.dev/replica";
/// How long a report counts after it was last renewed.
const LIFETIME: SignedDuration = SignedDuration::from_secs(30);

/// The reports of the replicas that are running.
pub async fn running(
    cluster: &Cluster,
    installation: &Installation,
) -> Result<Vec<ReplicaReport>, ApiError> {
    let leases = installation.list(cluster, &leader::leases(), LABEL).await?;
    let current = leases.iter().filter(|lease| silence(lease) < LIFETIME);
    let report =
        |it: &Value| serde_json::from_str(text(&it["metadata"]["annotations"][LABEL])).ok();
    Ok(current.filter_map(report).collect())
}

/// How long ago a Lease was renewed.
fn silence(lease: &Value) -> SignedDuration {
    let renewed = text(&lease["spec"]["renewTime"]).parse();
    Timestamp::now().duration_since(renewed.unwrap_or_default())
}
