//! Each policy's state, over all the replicas.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use usher_cluster::{Cluster, Resource, Retries};
use usher_pipeline::Mode;

use super::{Findings, HealthError, reading};
use crate::reload::crd;
use crate::replicas::{PolicyReport, PolicyState, ReplicaReport};
use crate::text;

/// A policy, as the replica that has least of it reports it.
#[derive(Serialize)]
pub struct PolicyHealth {
    pub name: String,
    /// `object` or `config`.
    pub source: &'static str,
    pub mode: Mode,
    pub state: PolicyState,
    pub error: Option<String>,
}

pub(super) async fn of(
    cluster: &Cluster,
    reports: &[ReplicaReport],
    findings: &mut Findings,
) -> Result<Vec<PolicyHealth>, HealthError> {
    let mut worst = BTreeMap::<_, PolicyReport>::new();
    for policy in reports.iter().flat_map(|report| &report.policies) {
        let known = worst
            .entry((policy.name.clone(), policy.uid.clone()))
            .or_insert_with(|| policy.clone());
        if policy.state > known.state {
            known.clone_from(policy);
        }
    }
    for problem in reports.iter().flat_map(|report| &report.rule_problems) {
        let text = format!("policy {}: {}", problem.policy, problem.message);
        // The policy then fails, or guesses, on every request that needs the lookup.
        match problem.code == "forbidden-lookup" {
            true => findings.problem(text),
            false => findings.note(text),
        }
    }
    if reports.iter().any(|report| report.watches_policies) {
        for object in objects(cluster, findings).await? {
            let field = |key| text(&object["metadata"][key]).to_owned();
            let (name, uid) = (field("name"), Some(field("uid")));
            let generation = object["metadata"]["generation"]
                .as_i64()
                .unwrap_or_default();
            let has_it = |report: &ReplicaReport| {
                report
                    .policies
                    .iter()
                    .any(|it| it.uid == uid && it.generation >= generation)
            };
            let is_everywhere = reports.iter().filter(|it| it.watches_policies).all(has_it);
            let known = worst
                .entry((name.clone(), uid.clone()))
                .or_insert(PolicyReport {
                    name,
                    uid,
                    generation,
                    mode: serde_json::from_value(object["spec"]["mode"].clone())
                        .unwrap_or_default(),
                    state: PolicyState::Loading,
                    error: None,
                });
            if !is_everywhere {
                known.state = known.state.max(PolicyState::Loading);
            }
        }
    } else if !reports.is_empty() {
        // Without the CRD, or the right to list them, there are none to speak of.
        let ignored = cluster
            .list_everywhere(&crd::resource(), None, Retries::Usual)
            .await;
        for object in ignored.unwrap_or_default() {
            let name = text(&object["metadata"]["name"]);
            findings.note(format!("the Policy object {name} is not in force, whatever its status says: watchPolicies is off"));
        }
    }
    Ok(worst.into_values().map(|it| judge(it, findings)).collect())
}

async fn objects(cluster: &Cluster, findings: &mut Findings) -> Result<Vec<Value>, HealthError> {
    let crds = Resource::cluster_scoped(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
    );
    let stored = cluster.object_with_retries(&crds, "", "policies.usher.dev");
    let apply = "`usher config crd | kubectl apply --server-side --force-conflicts -f -`";
    match stored
        .get()
        .await
        .map_err(reading("the CRD policies.usher.dev"))?
    {
        Some(stored) if crd::keeps_unknown_fields(&stored) => {}
        Some(_) => findings.note(format!(
            "the Policy CRD is old, and lets a misspelt key be dropped; run {apply}"
        )),
        None => {
            findings.note(format!("there is no Policy CRD; run {apply}"));
            return Ok(Vec::new());
        }
    }
    Ok(cluster
        .list_everywhere(&crd::resource(), None, Retries::Usual)
        .await?)
}

fn judge(policy: PolicyReport, findings: &mut Findings) -> PolicyHealth {
    let PolicyReport {
        name,
        uid,
        mode,
        state,
        error,
        ..
    } = policy;
    let cause = error.as_deref().unwrap_or_default();
    match state {
        PolicyState::InForce | PolicyState::Overridden => {}
        PolicyState::Loading => findings.problem(format!("policy {name} has yet to load")),
        PolicyState::Stale => {
            findings.problem(format!("policy {name} runs its last good version: {cause}"))
        }
        PolicyState::NotLoaded => findings.problem(format!("policy {name} is not loaded: {cause}")),
    }
    let source = if uid.is_some() { "object" } else { "config" };
    PolicyHealth {
        name,
        source,
        mode,
        state,
        error,
    }
}
