//! The audit of one namespace, as a server runs it in the background.

use std::sync::Arc;

use usher_cluster::{Cluster, ListError};
use usher_contract::Phase;
use usher_inventory::Source;
use usher_pipeline::Pipeline;

use crate::lookups::Settled;
use crate::{Coverage, Judge, Objects, Row};

/// What an audit found in one namespace.
pub struct NamespaceAudit {
    pub rows: Vec<Row>,
    /// The kinds that could not be listed, and objects that could not be read in full.
    pub unread: Vec<String>,
}

/// Runs a server's validators, with its own caches answering their lookups.
pub async fn audit_namespace(
    cluster: &Arc<Cluster>,
    in_force: &Pipeline,
    namespace: &str,
) -> Result<NamespaceAudit, ListError> {
    let pipeline = in_force.only(Phase::Validate);
    let source = Source::live(Arc::clone(cluster), in_force.workloads());
    let coverage = Coverage::of(&pipeline);
    let objects = Arc::new(Objects::read(&source, &coverage, Some(namespace), || ()).await?);
    let lookups = Settled {
        objects: Arc::clone(&objects),
        declared: Arc::clone(in_force.lookups()),
        secrets: Arc::clone(in_force.lookups()),
        gaps: source.gaps(),
    };
    let judge = Judge::new(&pipeline, Arc::new(lookups)).resting();
    let mut rows = Vec::new();
    for family in objects.families() {
        rows.extend(judge.audit(&family).await);
    }
    let unread = source.gaps().iter().map(|gap| gap.subject()).collect();
    Ok(NamespaceAudit { rows, unread })
}
