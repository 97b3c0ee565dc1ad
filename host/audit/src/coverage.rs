//! Which kinds an audit reads.

use std::collections::BTreeSet;

use usher_contract::{KindPattern, Operation};
use usher_pipeline::{Pipeline, Policy};

/// The kinds that some policies judge.
#[derive(Debug, Default)]
pub struct Coverage {
    /// Every workload kind, and each other kind that a policy names.
    pub judged: BTreeSet<KindPattern>,
    /// What the policies would judge at admission, but not here.
    pub notes: BTreeSet<String>,
}

impl Coverage {
    /// What it takes to audit with these policies.
    pub fn of(pipeline: &Pipeline) -> Self {
        let mut coverage = Self::default();
        let workloads = pipeline.workloads().all().map(|kind| kind.pattern());
        coverage.judged.extend(workloads);
        for policy in pipeline.policies() {
            coverage.add(policy);
        }
        coverage
    }

    fn add(&mut self, policy: &Policy) {
        let (name, matches) = (policy.name(), &policy.spec().matches);
        if !policy.needs().operations.contains(&Operation::Create) {
            self.notes.insert(format!(
                "policy {name} does not judge creations, so an audit does not run it"
            ));
            return;
        }
        if !matches.users.is_empty() || !matches.groups.is_empty() {
            self.notes.insert(format!(
                "policy {name} matches on the requester, and who created an object is not known"
            ));
        }
        for kind in policy.covered_kinds() {
            let mut kind = qualified(kind.clone());
            if let (Some(group), Some(own)) = (&kind.group, &kind.kind) {
                let is_workload = policy.workloads().find(group, own).is_some();
                let version = policy.versions_of(group, own).find(|_| !is_workload);
                kind.version = version.map(str::to_owned);
            }
            self.name(name, kind);
        }
    }

    fn name(&mut self, policy: &str, kind: KindPattern) {
        if kind.kind.is_none() {
            self.notes.insert(format!(
                "policy {policy} matches {kind}: an audit covers the workload kinds and those that a policy names"
            ));
        } else if kind.matches("", "Secret") {
            self.notes.insert(format!(
                "policy {policy} matches Secrets, which are not audited"
            ));
        } else {
            self.judged.insert(kind);
        }
    }
}

/// A bare name of one of Kubernetes' own kinds gets its group, so that it is listed once.
pub(crate) fn qualified(kind: KindPattern) -> KindPattern {
    KindPattern {
        group: usher_kubernetes::kinds::group_of(&kind).map(str::to_owned),
        ..kind
    }
}
