//! The requests that the policies need, as webhook rules.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use usher_cluster::{Discovery, Served};
use usher_contract::{KindPattern, Operation, Phase};
use usher_pipeline::{Pipeline, Policy};

const OWN_GROUP: &str = "usher.dev";
const CRD_GROUP: &str = "apiextensions.k8s.io";

/// Operations by API group and resource. Either may be `*`.
pub(super) type Operations = BTreeMap<String, BTreeMap<String, BTreeSet<Operation>>>;

/// The one version to be sent, by API group and resource, where several are served.
pub(super) type Versions = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    pub operations: Operations,
    pub versions: Versions,
}

impl Rules {
    pub(super) fn needed(pipeline: &Pipeline, phase: Phase, discovery: &Discovery) -> Self {
        let mut rules = Self::default();
        let policies = pipeline
            .policies()
            .iter()
            .filter(|p| p.phase() == phase && p.is_registered());
        for policy in policies.clone() {
            let matched = match policy.spec().matches.kinds.as_slice() {
                [] => &[KindPattern::ANY],
                kinds => kinds,
            };
            for asked in policy.kinds() {
                for matched in matched {
                    rules.add_overlap(policy, [asked, matched], discovery);
                }
            }
        }
        rules.choose_versions(&Vec::from_iter(policies.map(|it| &**it)), discovery);
        rules
    }

    /// The API server converts a request only if no rule takes it as it is. So a
    /// resource that a policy names is asked for in one version: the newest that
    /// a policy was written for, or else the one that the server prefers.
    fn choose_versions(&mut self, policies: &[&Policy], discovery: &Discovery) {
        let mut named = BTreeMap::<_, Vec<&Served>>::new();
        for served in discovery.served().filter(|it| it.subresource.is_none()) {
            let names = |kind: &KindPattern| kind.kind.is_some() && covers(kind, served);
            if policies
                .iter()
                .any(|it| it.covered_kinds().iter().any(names))
            {
                let key = (&served.group, &served.resource);
                named.entry(key).or_default().push(served);
            }
        }
        for ((group, resource), all) in named.into_iter().filter(|(_, all)| all.len() > 1) {
            let is_wanted = |served: &&&Served| {
                let mut wanted = policies
                    .iter()
                    .flat_map(|it| it.versions_of(group, &served.kind));
                wanted.any(|version| version == served.version)
            };
            let chosen = all.iter().find(is_wanted).unwrap_or(&all[0]);
            let versions = self.versions.entry(group.clone()).or_default();
            versions.insert(resource.clone(), chosen.version.clone());
        }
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
                let group = self.operations.entry(group.to_owned()).or_default();
                (group.entry(resource.to_owned()).or_default()).insert(*operation);
            }
        }
    }

    /// Adds another replica's needs. Where they differ on a version, the later one stands.
    pub(super) fn include(&mut self, operations: &Operations, versions: &Versions) {
        for (group, resources) in operations {
            for (resource, operations) in resources {
                self.add(group, resource, operations);
            }
        }
        for (group, versions) in versions {
            (self.versions.entry(group.clone()).or_default()).extend(versions.clone());
        }
    }

    /// A wildcard would take a resource in every version. So where one covers a
    /// resource that is wanted in one version, it is spelled out from discovery.
    fn spelled_out(&self, discovery: &Discovery) -> Self {
        let mut rules = Self::default();
        for (group, resources) in &self.operations {
            let groups: BTreeSet<&str> = match group == "*" && !self.versions.is_empty() {
                true => discovery.served().map(|it| &*it.group).collect(),
                false => [group.as_str()].into(),
            };
            let pairs = groups
                .iter()
                .flat_map(|it| resources.iter().map(move |r| (it, r)));
            for (group, (resource, operations)) in pairs {
                let Some(rest) =
                    (resource.strip_prefix('*')).filter(|_| self.versions.contains_key(*group))
                else {
                    rules.add(group, resource, operations);
                    continue;
                };
                for served in discovery.served().filter(|it| it.group == *group) {
                    rules.add(group, &[&served.resource, rest].concat(), operations);
                }
            }
        }
        rules
    }

    /// A webhook's `rules`, spelled as the API server stores them.
    pub(super) fn to_json(&self, discovery: &Discovery) -> Vec<Value> {
        let spelled_out = self.spelled_out(discovery);
        let mut rules = BTreeMap::<_, Vec<&String>>::new();
        for (group, resources) in &spelled_out.operations {
            for (resource, operations) in resources {
                // The API server refuses a wildcard beside what it covers.
                let alone = resource.contains('*').then_some(resource);
                let parent = resource.split('/').next().unwrap_or_default();
                let version = self.versions.get(group).and_then(|all| all.get(parent));
                let version = version.map_or("*", String::as_str);
                (rules
                    .entry((group, operations, alone, version))
                    .or_default())
                .push(resource);
            }
        }
        let rule = |((group, operations, _, version), resources)| {
            json!({
                "apiGroups": [group], "apiVersions": [version], "scope": "*",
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
        let needed = self.operations.contains_key("*") || self.operations.contains_key(CRD_GROUP);
        let condition = json!({"name": "usher.dev/not-its-own", "expression": expression});
        Vec::from_iter(needed.then_some(condition))
    }
}

/// A subresource goes by its own kind and by its parent's, as in the pipeline.
fn covers(pattern: &KindPattern, served: &Served) -> bool {
    pattern.matches(&served.group, &served.kind)
        || (pattern.resource().is_some()
            && pattern.matches_resource(&served.group, &served.resource))
        || (served.subresource.iter()).any(|sub| pattern.matches(&sub.group, &sub.kind))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use usher_contract::Needs;
    use usher_pipeline::NoLookups;

    use super::*;
    use crate::testing::{spec, validator};

    fn discovery() -> Discovery {
        let served = |[group, version, resource, kind]: [&str; 4]| Served {
            group: group.into(),
            version: version.into(),
            resource: resource.into(),
            kind: kind.into(),
            namespaced: true,
            subresource: None,
        };
        let all = [
            ["", "v1", "pods", "Pod"],
            ["apps", "v1", "deployments", "Deployment"],
            ["shop.example", "v2", "carts", "Cart"],
            ["shop.example", "v1", "carts", "Cart"],
            [OWN_GROUP, "v1alpha1", "policies", "Policy"],
        ];
        all.into_iter().map(served).collect()
    }

    /// The rules for validators, each given as its module's kinds and its `match.kinds`.
    fn rules(policies: &[(&[&str], &[&str])]) -> Rules {
        let policy = |(asked, matched): &(&[&str], &[&str])| {
            validator(
                spec(json!({"match": {"kinds": matched}})),
                Needs::kinds(*asked),
            )
        };
        let pipeline = Pipeline::new(policies.iter().map(policy).collect(), Arc::new(NoLookups));
        assert!(
            Rules::needed(&pipeline, Phase::Mutate, &discovery())
                .operations
                .is_empty()
        );
        Rules::needed(&pipeline, Phase::Validate, &discovery())
    }

    fn lines(rules: &Rules) -> Vec<String> {
        let line = |rule: Value| {
            let fields = ["apiGroups", "apiVersions", "resources"];
            fields.map(|field| crate::text(&rule[field][0])).join("/")
        };
        rules.to_json(&discovery()).into_iter().map(line).collect()
    }

    #[test]
    fn rules_cover_what_both_the_module_and_its_match_name() {
        assert_eq!(
            lines(&rules(&[(&["Pod", "Deployment"], &["apps/*"])])),
            ["apps/*/deployments"]
        );
        assert!(lines(&rules(&[(&["usher.dev/Policy"], &[])])).is_empty());
    }

    #[test]
    fn only_a_wildcard_needs_the_condition_that_leaves_usher_out() {
        let everything = rules(&[(&["*"], &[])]);
        assert_eq!(lines(&everything), ["*/*/*"]);
        assert_eq!(everything.conditions().len(), 1);
        assert!(rules(&[(&["Pod"], &[])]).conditions().is_empty());
    }

    #[test]
    fn a_named_resource_is_registered_in_one_version_even_under_a_wildcard() {
        assert_eq!(
            lines(&rules(&[(&["Cart"], &[])])),
            ["shop.example/v2/carts"]
        );
        let pinned = rules(&[(&["shop.example/v1/Cart"], &[]), (&["*"], &[])]);
        assert_eq!(
            lines(&pinned),
            ["/*/*", "apps/*/*", "shop.example/v1/carts"]
        );
    }
}
