//! The audit of one workload and what it owns.

use std::sync::Arc;

use usher_audit::{Judge, Objects, Row, lookups_in};
use usher_contract::Phase;
use usher_inventory::{Detail, Source};
use usher_lint::Catalog;
use usher_loader::Config;

use crate::cli::Fallible;
use crate::set;

pub async fn of(detail: &Detail, source: &Source, config: &Config) -> Fallible<Vec<Row>> {
    let pipeline = set::load(config, detail.members.len(), &Catalog::built_in()).await?;
    let pipeline = pipeline.only(Phase::Validate);
    let members = detail.members.iter().map(|(_, object)| object.clone());
    let objects = Arc::new(Objects::new(source.workloads(), members));
    let namespace = Some(detail.summary.namespace.as_str());
    let lookups = lookups_in(source, &pipeline, namespace, Arc::clone(&objects)).await?;
    let (judge, mut rows) = (Judge::new(&pipeline, lookups), Vec::new());
    for family in objects.families() {
        rows.extend(judge.audit(&family).await);
    }
    Ok(rows)
}
