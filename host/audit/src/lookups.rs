//! Answers an audit's lookups without a request to the API server.

use std::sync::Arc;
use std::time::Instant;

use futures::future::{BoxFuture, ready};
use serde_json::{Value, json};
use usher_cluster::ListError;
use usher_contract::{Filter, KindPattern, LookupNeed, Unknown};
use usher_inventory::{Gap, Source};
use usher_objects::State;
use usher_pipeline::{Lookups, Pipeline, PullSecret};

use crate::Objects;
use crate::coverage::qualified;

/// What these policies look up, listed once from the source, and the owners
/// among the objects.
pub async fn lookups_in(
    source: &Source,
    policies: &Pipeline,
    namespace: Option<&str>,
    objects: Arc<Objects>,
) -> Result<Arc<dyn Lookups>, ListError> {
    let needs = policies.lookup_needs().into_iter();
    let needed: Vec<KindPattern> = needs.filter_map(|need| need.kind.parse().ok()).collect();
    // Owners come from `objects`, so workloads are held twice only if a policy looks them up.
    let keep = |group: &str, kind: &str| {
        source.workloads().find(group, kind).is_none()
            || needed.iter().any(|it| it.matches(group, kind))
    };
    let declared = Arc::new(match source.state(keep) {
        Some(dumped) => dumped,
        None => listed(source, policies, namespace).await?,
    });
    Ok(Arc::new(Settled {
        objects,
        secrets: source
            .cluster()
            .map_or(declared.clone() as _, |it| Arc::clone(it) as _),
        declared,
        gaps: source.gaps(),
    }))
}

async fn listed(
    source: &Source,
    policies: &Pipeline,
    namespace: Option<&str>,
) -> Result<State, ListError> {
    let mut grants = policies.policies().iter().map(|p| &p.spec().lookups);
    let looks_afar = grants.any(|granted| !granted.namespaces.is_empty());
    let namespace = namespace.filter(|_| !looks_afar);
    let mut needs = std::collections::BTreeMap::<KindPattern, Vec<LookupNeed>>::new();
    for need in policies.lookup_needs() {
        if let Ok(kind) = need.kind.parse() {
            needs.entry(qualified(kind)).or_default().push(need);
        }
    }
    let mut kept = Vec::new();
    // A StatefulSet's Pod is compared with the revision that it was made from.
    if let Some(cluster) = source.cluster() {
        let (revisions, keep) = (KindPattern::exact("apps", "ControllerRevision"), |it| {
            kept.push(it)
        });
        // Without them it is compared with the set's own template, which can only add findings.
        cluster.list_all(&revisions, namespace, keep).await.ok();
    }
    for (kind, needs) in needs {
        let visible = union(needs).and_then(|need| need.visible().ok());
        let keep = |object: Value| {
            let cut = visible.as_ref().map(|paths| json!(paths.prune(&object)));
            kept.push(cut.unwrap_or(object));
        };
        source.each(&kind, namespace, keep).await?;
    }
    Ok(State::listed(kept))
}

/// All that any of them reads, so that ConfigMaps' values are not held for
/// the sake of their names. None stands for the whole object.
fn union(needs: Vec<LookupNeed>) -> Option<LookupNeed> {
    let identity = [
        "/apiVersion",
        "/kind",
        "/metadata/name",
        "/metadata/namespace",
    ];
    let mut all = LookupNeed::kind(&needs.first()?.kind).reads(identity);
    for need in needs {
        if need.visible().ok()?.is_whole() {
            return None;
        }
        all.reads.extend(need.reads.into_iter().chain(need.indexes));
    }
    Some(all)
}

/// Lookups that ask for nothing fresh but pull Secrets, since that would use up the share of
/// the API server that admission needs.
pub(crate) struct Settled {
    pub objects: Arc<Objects>,
    pub declared: Arc<dyn Lookups>,
    /// Where pull Secrets are, whose values no list keeps.
    pub secrets: Arc<dyn Lookups>,
    pub gaps: Vec<Gap>,
}

impl Settled {
    /// What could not be listed is not known to be absent.
    fn is_unread(&self, kind: &KindPattern) -> bool {
        (self.gaps.iter()).any(|gap| gap.name.is_none() && Some(&gap.kind) == kind.kind.as_ref())
    }
}

impl Lookups for Settled {
    fn pull_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<PullSecret>, Unknown>> {
        self.secrets.pull_secret(namespace, name, deadline)
    }

    fn get<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        name: &'a str,
        _fresh: bool,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        Box::pin(async move {
            if self.is_unread(kind) {
                return Err(Unknown::Forbidden);
            }
            let declared = self.declared.get(kind, namespace, name, false, deadline);
            match declared.await {
                Ok(Some(found)) => Ok(Some(found)),
                miss => (self.objects.workload(kind, namespace, name))
                    .map_or(miss, |owner| Ok(Some(Arc::new(owner)))),
            }
        })
    }

    fn list<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        filter: Option<&'a Filter>,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        if self.is_unread(kind) {
            return Box::pin(ready(Err(Unknown::Forbidden)));
        }
        self.declared.list(kind, namespace, filter, deadline)
    }
}
