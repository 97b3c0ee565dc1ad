//! Learns from a cluster what the checks need to know of it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use usher_cluster::{ApiError, Cluster, Discovery, Served};
use usher_contract::KindPattern;
use usher_kubernetes::kinds::{group_of, is_built_in_group};
use usher_pipeline::{Lookups, Policy};

use crate::{Catalog, assess};

const CRD_TIMEOUT: Duration = Duration::from_secs(5);

/// A cluster's kinds, kept between checks so that asking again is cheap.
#[derive(Default)]
pub struct Survey {
    discovery: Discovery,
}

impl Survey {
    /// Adds the cluster's kinds, with the schemas of the custom ones that these
    /// policies name. It asks nothing if they name only kinds that the catalog has.
    pub async fn add_kinds(
        &mut self,
        cluster: &Cluster,
        policies: &[Arc<Policy>],
        catalog: &mut Catalog,
    ) -> Result<(), ApiError> {
        let offline = assess(policies, catalog);
        let has_custom = policies
            .iter()
            .any(|it| it.workloads().custom().next().is_some());
        if !has_custom
            && offline.unchecked.is_empty()
            && offline.problems.iter().all(|it| it.code != "unknown-kind")
        {
            return Ok(());
        }
        let covered = policies.iter().flat_map(|policy| policy.covered_kinds());
        let named: Vec<_> = covered.filter(|pattern| pattern.kind.is_some()).collect();
        self.add_named(cluster, &named, catalog).await
    }

    /// Adds the cluster's kinds, with the schemas of the custom ones among these.
    pub async fn add_named(
        &mut self,
        cluster: &Cluster,
        named: &[&KindPattern],
        catalog: &mut Catalog,
    ) -> Result<(), ApiError> {
        self.discovery.refresh(cluster).await?;
        let mut crds = BTreeSet::new();
        for served in self.resources() {
            catalog.add(&served.group, &served.version, &served.kind);
            let is_named = named
                .iter()
                .any(|it| it.matches(&served.group, &served.kind));
            if is_named && !is_built_in_group(&served.group) {
                crds.insert(format!("{}.{}", served.resource, served.group));
            }
        }
        let kind = KindPattern::exact("apiextensions.k8s.io", "CustomResourceDefinition");
        for name in crds {
            // One that cannot be read leaves its kind among those that were not checked.
            let deadline = Instant::now() + CRD_TIMEOUT;
            if let Ok(Some(crd)) = cluster.get(&kind, "", &name, true, deadline).await {
                catalog.define(&crd);
            }
        }
        catalog.unlisted_groups = Some(self.discovery.failed_groups().map(Into::into).collect());
        Ok(())
    }

    /// Notes the lookups that RBAC forbids a user, by default the client's own.
    pub async fn add_access(
        &mut self,
        cluster: &Cluster,
        user: Option<&str>,
        policies: &[Arc<Policy>],
        catalog: &mut Catalog,
    ) -> Result<(), ApiError> {
        self.discovery.refresh(cluster).await?;
        let needs = policies.iter().flat_map(|policy| policy.lookup_needs());
        for spelled in BTreeSet::from_iter(needs.map(|need| need.kind)) {
            let Ok(mut kind) = spelled.parse::<KindPattern>() else {
                continue;
            };
            kind.group = group_of(&kind).map(str::to_owned);
            let Some(served) = self
                .resources()
                .find(|it| kind.matches(&it.group, &it.kind))
            else {
                continue;
            };
            for verb in ["get", "list", "watch"] {
                if !cluster.allows(user, verb, served).await? {
                    catalog.forbid(&spelled);
                    break;
                }
            }
        }
        Ok(())
    }

    fn resources(&self) -> impl Iterator<Item = &Served> {
        self.discovery
            .served()
            .filter(|it| it.subresource.is_none())
    }
}
