//! Loads a cluster's policies, and the user's own over them.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use usher_loader::{Config, DocumentSource, Imports, Loader, PolicyDocument};

use crate::candidate::Candidate;
use crate::{ClusterPolicies, Member, Notice, Version};

/// A cluster's policies, loaded.
#[derive(Default)]
pub struct InForce {
    pub members: Vec<Member>,
    pub notices: Vec<Notice>,
}

impl ClusterPolicies {
    /// Each policy's name and where it is written, with nothing loaded.
    pub fn sources(&self, overrides: &Config) -> Vec<(String, DocumentSource)> {
        let own = self.candidates(overrides).into_values();
        let own = own.map(|all| (all[0].name.to_owned(), all[0].source.clone()));
        let admission = self.admission_policies(overrides);
        let given = admission.iter().chain(&overrides.policies);
        own.chain(given.map(|it| (it.name.clone(), it.source.clone())))
            .collect()
    }

    /// Loads the cluster's policies, with `overrides` in place of those of their names.
    /// It fails only if one of the overrides does not load, with a message for each.
    pub async fn load(&self, loader: &Loader, overrides: &Config) -> Result<InForce, Vec<String>> {
        let (mut given, mut failures) = (Vec::new(), Vec::new());
        for document in &overrides.policies {
            let PolicyDocument { name, source, .. } = document.clone();
            match self.load_local(loader, document).await {
                Ok(loaded) => given.push(Member {
                    name,
                    source,
                    version: Version::Current(loaded.policy),
                }),
                Err(failure) => failures.push(format!("policy {name:?}: {}", failure.into_cause())),
            }
        }
        if !failures.is_empty() {
            return Err(failures);
        }
        let at_once = usher_loader::loads_at_once();
        let candidates = self.candidates(overrides);
        let choices = Vec::from_iter(candidates.values().map(|all| self.choose(loader, all)));
        let choices: Vec<_> = stream::iter(choices).buffered(at_once).collect().await;
        let mut in_force = InForce::default();
        for (member, notice) in choices {
            in_force.members.push(member);
            in_force.notices.extend(notice);
        }
        for document in self.admission_policies(overrides) {
            let version = match loader.load(&document).await {
                Ok(loaded) => Version::Current(loaded.policy),
                Err(error) => {
                    let notice = format!(
                        "policy {} did not run, though the cluster runs it: {error}",
                        document.name
                    );
                    in_force.notices.push(Notice::error(notice));
                    Version::Unavailable(error.to_string())
                }
            };
            let PolicyDocument { name, source, .. } = document;
            in_force.members.push(Member {
                name,
                source,
                version,
            });
        }
        in_force.members.extend(given);
        Ok(in_force)
    }

    /// Those that are not overridden. One whose name another policy has gets its kind as a suffix.
    fn admission_policies(&self, overrides: &Config) -> Vec<PolicyDocument> {
        let mut names = BTreeSet::from_iter(
            self.candidates(&Config::default())
                .into_keys()
                .map(str::to_owned),
        );
        let kind = |it: &PolicyDocument| {
            it.imported()
                .first()
                .and_then(|it| Some(it["kind"].as_str()?.to_lowercase()))
        };
        // The API server ignores a binding that has no policy.
        let mut all = Vec::from_iter(
            self.admission
                .link(&Imports::default())
                .into_iter()
                .flatten(),
        );
        all.retain(|own| {
            overrides
                .find(&own.name)
                .is_none_or(|it| kind(it).is_some_and(|it| Some(it) != kind(own)))
        });
        names.extend(overrides.policies.iter().map(|it| it.name.clone()));
        for policy in &mut all {
            if !names.insert(policy.name.clone()) {
                policy.name = format!("{}.{}", policy.name, kind(policy).unwrap_or_default());
            }
        }
        all
    }

    /// For each name that is not overridden, its Policy object and then its configured policy.
    fn candidates(&self, overrides: &Config) -> BTreeMap<&str, Vec<Candidate<'_>>> {
        let objects = self.objects.iter().map(Candidate::object);
        let configured = self
            .configured
            .policies
            .iter()
            .map(|it| Candidate::configured(it, &self.replicas));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for candidate in objects.chain(configured) {
            if overrides.find(candidate.name).is_none() {
                by_name.entry(candidate.name).or_default().push(candidate);
            }
        }
        by_name
    }
}
