//! The requests that the policies need, as webhook rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use usher_contract::{KindPattern, Operation, Phase};
use usher_pipeline::{Pipeline, Policy};

use super::discovery::{Discovery, Served};

const OWN_GROUP: &str = "usher.dev";
const CRD_GROUP: &str = "apiextensions.k8s.io";

/// Operations by API group and resource. Either may be `*`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Rules(BTreeMap<String, BTreeMap<String, BTreeSet<Operation>>>);

impl Rules {
    pub(super) fn needed(pipeline: &Pipeline, phase: Phase, discovery: &Discovery) -> Self {
        let mut rules = Self::default();
        for policy in pipeline.policies().iter().filter(|p| p.phase() == phase) {
            let anything = [KindPattern {
                group: None,
                kind: None,
            }];
            let matched = match policy.spec().matches.kinds.as_slice() {
                [] => &anything,
                kinds => kinds,
            };
            for asked in policy.kinds() {
                for matched in matched {
                    rules.add_overlap(policy, [asked, matched], discovery);
                }
            }
        }
        rules
    }

    /// Adds what both patterns cover.
    fn add_overlap(&mut self, policy: &Policy, both: [&KindPattern; 2], discovery: &Discovery) {
        let needs = policy.needs();
        if both.iter().all(|pattern| pattern.kind.is_none()) {
            let group = both.iter().find_map(|pattern| pattern.group.as_deref());
            let group = group.unwrap_or("*");
            if both.iter().all(|pattern| pattern.matches_group(group)) {
                self.add(group, "*", &needs.operations);
                for subresource in &needs.subresources {
                    self.add(group, &format!("*/{subresource}"), &needs.operations);
                }
            }
            return;
        }
        let covered = |served: &&Served| both.iter().all(|pattern| covers(pattern, served));
        for served in discovery.served().filter(covered) {
            let resource = match &served.subresource {
                None => served.resource.clone(),
                Some(sub) if (needs.subresources.iter()).any(|s| *s == sub.name || s == "*") => {
                    format!("{}/{}", served.resource, sub.name)
                }
                Some(_) => continue,
            };
            self.add(&served.group, &resource, &needs.operations);
        }
    }

    fn add<'a>(
        &mut self,
        group: &str,
        resource: &str,
        operations: impl IntoIterator<Item = &'a Operation>,
    ) {
        // Only a subresource can be connected to.
        let possible = |op: &&Operation| **op != Operation::Connect || resource.contains('/');
        for operation in operations.into_iter().filter(possible) {
            if group != OWN_GROUP {
                let group = self.0.entry(group.to_owned()).or_default();
                (group.entry(resource.to_owned()).or_default()).insert(*operation);
            }
        }
    }

    pub(super) fn include(&mut self, other: &Self) {
        for (group, resources) in &other.0 {
            for (resource, operations) in resources {
                self.add(group, resource, operations);
            }
        }
    }

    /// A webhook's `rules`, spelled as the API server stores them.
    pub(super) fn to_json(&self) -> Vec<Value> {
        let mut rules = BTreeMap::<_, Vec<&String>>::new();
        for (group, resources) in &self.0 {
            for (resource, operations) in resources {
                // The API server refuses a wildcard beside what it covers.
                let alone = resource.contains('*').then_some(resource);
                (rules.entry((group, operations, alone)).or_default()).push(resource);
            }
        }
        let rule = |((group, operations, _), resources)| {
            json!({
                "apiGroups": [group], "apiVersions": ["*"], "scope": "*",
                "operations": operations, "resources": resources,
            })
        };
        rules.into_iter().map(rule).collect()
    }

    /// A webhook's `matchConditions`. Rules cannot leave anything out of a
    /// wildcard, and the API server pays for a condition on every request.
    pub(super) fn conditions(&self) -> Vec<Value> {
        let expression = format!(
            "request.resource.group != '{OWN_GROUP}' && !(request.resource.group == '{CRD_GROUP}' \
             && has(request.name) && request.name.endsWith('.{OWN_GROUP}'))"
        );
        let needed = self.0.contains_key("*") || self.0.contains_key(CRD_GROUP);
        let condition = json!({"name": "usher.dev/not-its-own", "expression": expression});
        Vec::from_iter(needed.then_some(condition))
    }
}

/// A subresource goes by its own kind and by its parent's, as in the pipeline.
fn covers(pattern: &KindPattern, served: &Served) -> bool {
    pattern.matches(&served.group, &served.kind)
        || (served.subresource.iter()).any(|sub| pattern.matches(&sub.group, &sub.kind))
}
