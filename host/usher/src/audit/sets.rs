//! The policies of an audit, and those that a preview compares them with.

use std::sync::Arc;

use serde::Serialize;
use usher_audit::{Judge, Preview};
use usher_cluster::Cluster;
use usher_cluster_policies::Uncovered;
use usher_contract::Phase;
use usher_lint::Catalog;
use usher_pipeline::{Lookups, NoLookups, Pipeline};

use super::Args;
use crate::cli::Fallible;
use crate::set::{Hint, Listing, LoadedSet, Set};

pub struct Sets {
    new: LoadedSet,
    old: Option<LoadedSet>,
}

/// For `#[serde(flatten)]` in a JSON result.
#[derive(Serialize)]
pub struct Listings {
    #[serde(flatten)]
    pub new: Listing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Listing>,
}

impl Listings {
    /// A baseline policy that has never loaded judges nothing today, so comparing with it is sound.
    pub fn is_incomplete(&self) -> bool {
        self.new.is_incomplete() || self.baseline.as_ref().is_some_and(Listing::has_unread)
    }
}

impl Sets {
    /// Loads them, and connects to the cluster if there is one to read.
    pub async fn load(args: &Args) -> Fallible<(Self, Option<Arc<Cluster>>, Hint)> {
        let mut new = Set::read_for(&args.config, &args.cluster)?;
        let old = match &args.baseline {
            Some(None) if !args.cluster.cluster_policies => {
                return Err(
                    "--baseline needs a file or a folder, or else --cluster-policies".into(),
                );
            }
            Some(path) => Some(Set::read_for(path.as_slice(), &args.cluster)?),
            None => None,
        };
        let cluster = match args.reads_objects() {
            true => args.source.connect().await?,
            false => None,
        };
        let hint = new.join(cluster.as_ref(), &args.cluster).await?;
        let old = old.map(|old| old.in_cluster_of(&new)).transpose()?;
        let sets = Self {
            new: new.load(usize::MAX, &Catalog::built_in()).await?,
            old: match old {
                Some(old) => Some(old.load_quietly(usize::MAX).await?),
                None => None,
            },
        };
        Ok((sets, cluster, hint))
    }

    /// Every policy that will run: the validators or, in a preview, both sets whole.
    pub fn all(&self) -> Pipeline {
        let Some(old) = &self.old else {
            return self.new.pipeline.only(Phase::Validate);
        };
        let both = [&self.new.pipeline, &old.pipeline];
        let types = both.iter().flat_map(|it| it.workloads().custom().cloned());
        let policies = both.map(Pipeline::policies).concat();
        Pipeline::new(policies, Arc::new(NoLookups)).with_workloads(&types.collect())
    }

    /// Keeps both sets out of those of these namespaces that the cluster's webhooks leave out.
    pub async fn keep_to_covered(&mut self, namespaces: &[&str]) -> Uncovered {
        let named = || namespaces.iter().filter(|it| !it.is_empty());
        let all = || named().map(|it| (it.to_string(), None)).collect();
        let uncovered = self.new.keep_to_covered(all).await;
        if let Some(old) = &mut self.old {
            old.keep_out_of(&uncovered);
        }
        uncovered
    }

    pub fn preview(&self, lookups: &Arc<dyn Lookups>) -> Option<Preview> {
        Some(Preview {
            old: Judge::new(&self.old.as_ref()?.pipeline, Arc::clone(lookups)),
            new: Judge::new(&self.new.pipeline, Arc::clone(lookups)),
        })
    }

    pub fn listings(&self) -> Listings {
        let only = self.old.is_none().then_some(Phase::Validate);
        let new = self.new.listing(only);
        let mut baseline = self.old.as_ref().map(|old| old.listing(None));
        if let Some(baseline) = &mut baseline {
            baseline.notices.retain(|it| !new.notices.contains(it));
        }
        Listings { new, baseline }
    }
}
