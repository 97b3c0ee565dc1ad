//! What the validators say of one workload as it is stored.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use usher_inventory::{Detail, Id, Source};
use usher_loader::{Config, Loader, Purpose, default_cache_dir};
use usher_pipeline::{NoLookups, Pipeline, Request};

/// What the API server gives a webhook unless told otherwise.
const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub said: usher_pipeline::Finding,
    pub object: Id,
}

pub async fn of(
    detail: &Detail,
    source: &Source,
    config: &Config,
) -> Result<Vec<Finding>, Box<dyn Error + Send + Sync>> {
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let policies = loader
        .load_all(config)
        .await
        .map_err(crate::check::Error::Policies)?;
    let pipeline = Pipeline::new(policies, Arc::new(NoLookups));
    let lookups = source.lookups(&pipeline);
    let (id, object) = detail.members[0].clone();
    let uid = detail.summary.uid.clone().unwrap_or_default();
    let request = Request::for_object(uid, &id.namespace, object, None);
    let verdict = pipeline
        .with_lookups(lookups)
        .validate(&request, Instant::now() + DEADLINE)
        .await;
    let place = |said| Finding {
        said,
        object: id.clone(),
    };
    Ok(verdict.findings.into_iter().map(place).collect())
}
