//! The audit of one workload and what it owns.

use std::sync::Arc;

use usher_audit::{Judge, Objects, Row, lookups_in};
use usher_contract::Phase;
use usher_inventory::{Detail, Source};
use usher_lint::Catalog;

use crate::cli::Fallible;
use crate::set::{Listing, Set};

pub struct Findings {
    pub rows: Vec<Row>,
    pub listing: Listing,
    /// Whether the cluster's webhooks leave out its namespace, so that it was not judged.
    pub is_uncovered: bool,
}

pub async fn of(detail: &Detail, source: &Source, set: &Set) -> Fallible<Findings> {
    let mut loaded = set.load(detail.members.len(), &Catalog::built_in()).await?;
    let namespace = detail.summary.namespace.as_str();
    let uncovered = loaded
        .keep_to_covered(|| [(namespace.to_owned(), None)].into())
        .await;
    let pipeline = loaded.pipeline.only(Phase::Validate);
    let members = detail.members.iter().map(|(_, object)| object.clone());
    let objects = Arc::new(Objects::new(source.workloads(), members));
    let lookups = lookups_in(source, &pipeline, Some(namespace), Arc::clone(&objects)).await?;
    let (judge, mut rows) = (Judge::new(&pipeline, lookups), Vec::new());
    for family in objects.families() {
        rows.extend(judge.audit(&family).await);
    }
    Ok(Findings {
        rows,
        listing: loaded.listing(Some(Phase::Validate)),
        is_uncovered: uncovered.contains(namespace),
    })
}
