//! The audit of one workload and what it owns.

use std::error::Error;
use std::sync::Arc;

use usher_audit::{Judge, Objects, Row, lookups_in};
use usher_contract::Phase;
use usher_inventory::{Detail, Source};
use usher_loader::{Config, Loader, Purpose, default_cache_dir};
use usher_pipeline::{NoLookups, Pipeline};

use crate::check;

pub async fn of(
    detail: &Detail,
    source: &Source,
    config: &Config,
) -> Result<Vec<Row>, Box<dyn Error + Send + Sync>> {
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let policies = loader
        .load_all(config)
        .await
        .map_err(check::Error::Policies)?;
    crate::config::warn(config, &policies, usher_lint::Catalog::built_in());
    let pipeline = Pipeline::new(policies, Arc::new(NoLookups)).only(Phase::Validate);
    let members = detail.members.iter().map(|(_, object)| object.clone());
    let objects = Arc::new(Objects::from_iter(members));
    let namespace = Some(detail.summary.namespace.as_str());
    let lookups = lookups_in(source, &pipeline, namespace, Arc::clone(&objects)).await?;
    let (judge, mut rows) = (Judge::new(&pipeline, lookups), Vec::new());
    for family in objects.families() {
        rows.extend(judge.audit(&family).await);
    }
    Ok(rows)
}
