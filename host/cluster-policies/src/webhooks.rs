//! The namespaces in which the API server calls an installation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use usher_cluster::{Cluster, Retries};
use usher_contract::Phase;
use usher_controllers::Installation;
use usher_pipeline::{LabelSelector, Pipeline, Policy};

use crate::{Notice, installation, items, metadata, resources};

/// The API server puts this label on every Namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const PHASES: [Phase; 2] = [Phase::Mutate, Phase::Validate];
/// How many namespaces a notice names.
const NAMED: usize = 8;

/// The webhook that runs the policies, among those of a configuration.
pub(crate) fn main_webhook(configuration: &Value) -> Option<&Value> {
    items(&configuration["webhooks"])
        .find(|it| it["name"] == "mutate.usher.dev" || it["name"] == "validate.usher.dev")
}

/// The `namespaceSelector` of each phase's webhook. The default covers every namespace.
#[derive(Default)]
pub struct Webhooks {
    selectors: [LabelSelector; 2],
    /// Usher leaves these out whatever its configurations say.
    always_excluded: Vec<String>,
}

impl Webhooks {
    pub(crate) async fn read(
        cluster: &Cluster,
        installation: &Installation,
        notices: &mut Vec<Notice>,
    ) -> Self {
        let mut webhooks = Self {
            always_excluded: vec!["kube-system".to_owned(), installation.namespace.clone()],
            ..Self::default()
        };
        let (name, mut idle) = (&installation.name, 0);
        for (phase, selector) in PHASES.into_iter().zip(&mut webhooks.selectors) {
            let resource = resources::webhook_configurations(phase);
            let kind = resource.kind();
            let found = installation::part(cluster, installation, &resource).await;
            let read = found.and_then(|found| {
                let webhook = main_webhook(&found).unwrap_or(&found["webhooks"][0]);
                idle += usize::from(items(&webhook["rules"]).next().is_none());
                if webhook["objectSelector"]
                    .as_object()
                    .is_some_and(|it| !it.is_empty())
                {
                    notices.push(Notice::warning(format!(
                        "the {kind} {name} has an objectSelector, which was not applied"
                    )));
                }
                LabelSelector::deserialize(&webhook["namespaceSelector"])
                    .map_err(|it| it.to_string())
            });
            match read {
                Ok(read) => *selector = read,
                Err(cause) => notices.push(Notice::warning(format!(
                    "cannot read the {kind} {name} ({cause}), so its policies ran in every \
                     namespace but kube-system and Usher's own"
                ))),
            }
        }
        if idle == PHASES.len() {
            notices.push(Notice::warning(format!(
                "the webhooks of {installation} have no rules yet, so the cluster does not apply these policies"
            )));
        }
        webhooks
    }

    /// Which of these namespaces the webhooks leave out. Each comes with its
    /// labels if they are about to change, and otherwise the cluster is asked.
    pub async fn uncovered(
        &self,
        cluster: &Cluster,
        mut namespaces: BTreeMap<String, Option<Value>>,
    ) -> Uncovered {
        let mut uncovered = Uncovered::default();
        let mut keys = self.selectors.iter().flat_map(LabelSelector::keys);
        let reads_labels = keys.any(|key| key != NAME_LABEL);
        if reads_labels {
            fill_in_labels(cluster, &mut namespaces).await;
        }
        for (name, labels) in namespaces {
            let is_known = labels.is_some() || !reads_labels;
            let mut labels = labels.filter(Value::is_object).unwrap_or(json!({}));
            labels[NAME_LABEL] = name.as_str().into();
            let is_excluded = self.always_excluded.contains(&name);
            for (selector, left_out) in self.selectors.iter().zip(&mut uncovered.by_phase) {
                if is_excluded || (is_known && !selector.matches(&labels)) {
                    left_out.insert(name.clone());
                }
            }
            if !is_known && !is_excluded {
                uncovered.unknown.insert(name);
            }
        }
        uncovered
    }
}

/// A Namespace that is absent or hidden stays without labels.
async fn fill_in_labels(cluster: &Cluster, namespaces: &mut BTreeMap<String, Option<Value>>) {
    let resource = resources::namespaces();
    let found = match cluster
        .list_everywhere(&resource, None, Retries::Usual)
        .await
    {
        Ok(all) => all,
        // A Role can grant `get` on its own Namespace, but never `list`.
        Err(_) => {
            let mut found = Vec::new();
            for name in namespaces.keys() {
                let one = cluster.object_with_retries(&resource, "", name);
                found.extend(one.get().await.ok().flatten());
            }
            found
        }
    };
    for namespace in found {
        if let Some(labels) = namespaces.get_mut(metadata(&namespace, "name")) {
            labels.get_or_insert_with(|| namespace["metadata"]["labels"].clone());
        }
    }
}

/// The namespaces in which the policies of each phase are not in force.
#[derive(Default)]
pub struct Uncovered {
    by_phase: [BTreeSet<String>; 2],
    /// Those whose labels could not be read. They are judged.
    unknown: BTreeSet<String>,
}

impl Uncovered {
    /// Whether the validators do not run in a namespace.
    pub fn contains(&self, namespace: &str) -> bool {
        self.by_phase[1].contains(namespace)
    }

    /// The same policies, kept out of these namespaces. Those named in `everywhere` stay as they are.
    pub fn exclude_from(
        &self,
        pipeline: &Pipeline,
        everywhere: impl Fn(&Policy) -> bool,
    ) -> Pipeline {
        let narrow = |policy: &Arc<Policy>| {
            let names = &self.by_phase[usize::from(policy.phase() == Phase::Validate)];
            if names.is_empty() || everywhere(policy) {
                return Arc::clone(policy);
            }
            let mut spec = policy.spec().clone();
            (spec.matches.exclude_namespaces).extend(names.iter().cloned());
            Arc::new((policy.with_spec(&spec)).expect("only its match has changed"))
        };
        let policies = pipeline.policies().iter().map(narrow).collect();
        Pipeline::new(policies, Arc::clone(pipeline.lookups())).with_workloads(pipeline.workloads())
    }

    pub fn notices(&self) -> Vec<Notice> {
        let [mutate, validate] = &self.by_phase;
        let left_out = [
            ("policies", mutate & validate),
            ("mutating policies", mutate - validate),
            ("validating policies", validate - mutate),
        ];
        let left_out = left_out.iter().filter(|(_, names)| !names.is_empty());
        let left_out = left_out.map(|(which, names)| {
            let names = some_of(names);
            Notice::note(format!(
                "the {which} did not run in these namespaces, which the webhooks leave out: {names}"
            ))
        });
        let unknown = (!self.unknown.is_empty()).then(|| {
            Notice::warning(format!(
                "the webhooks select namespaces by label, and these are absent or could not be \
                 read, so the policies ran there: {}",
                some_of(&self.unknown)
            ))
        });
        left_out.chain(unknown).collect()
    }
}

fn some_of(names: &BTreeSet<String>) -> String {
    let first = Vec::from_iter(names.iter().take(NAMED).map(String::as_str)).join(", ");
    match names.len().saturating_sub(NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
