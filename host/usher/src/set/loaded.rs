//! A set that is ready to run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use usher_cluster_policies::{Member, Notice, Uncovered};
use usher_contract::Phase;
use usher_dry_run::{Input, Subject};
use usher_lint::Catalog;
use usher_loader::{Config, Loader, PolicyDocument};
use usher_pipeline::{Existing, GroupVersionKind, NoLookups, Pipeline, Policy, PolicySpec};

use super::{Listed, Listing, LoadError, Set};

/// The bundled policy that repeats the API server's own validation of workloads.
const WORKLOAD_SPEC: &str = "workload-spec";
const CUSTOM_RESOURCE: &str = "custom-resource";

/// Namespaces by name, each with its labels if those are about to change.
type Namespaces = BTreeMap<String, Option<Value>>;

pub struct LoadedSet {
    pub pipeline: Pipeline,
    set: Set,
    loader: Loader,
    members: Vec<Member>,
    notices: Vec<Notice>,
    /// The policies that do the API server's work, and so run in every namespace.
    stand_ins: Vec<&'static str>,
}

impl LoadedSet {
    pub(super) fn new(
        set: &Set,
        loader: Loader,
        members: Vec<Member>,
        notices: Vec<Notice>,
    ) -> Self {
        let policies = members.iter().filter_map(|it| it.version.policy().cloned());
        Self {
            pipeline: pipeline(set, policies.collect()),
            set: set.clone(),
            loader,
            members,
            notices,
            stand_ins: Vec::new(),
        }
    }

    /// With no policies, every object would pass unjudged.
    pub(super) fn require_policies(&self) -> Result<(), LoadError> {
        let reasons = self.notices.iter().map(|it| it.message.clone());
        match self.members.is_empty() {
            true => Err(LoadError::NoClusterPolicies(reasons.collect())),
            false => Ok(()),
        }
    }

    /// Warns of rules that cannot do what they say.
    pub fn warn(&self, catalog: &Catalog) {
        let mut config = Config {
            workloads: match &self.set.cluster {
                Some(cluster) => cluster.workload_kinds(&self.set.config),
                None => self.set.config.workloads.clone(),
            },
            ..Config::default()
        };
        let mut policies = Vec::new();
        for member in &self.members {
            if let Some(policy) = member.version.loaded() {
                policies.push(Arc::clone(policy));
                config.policies.push(PolicyDocument {
                    name: member.name.clone(),
                    spec: policy.spec().clone(),
                    source: member.source.clone(),
                });
            }
        }
        super::warn(&config, &pipeline(&self.set, policies), catalog);
    }

    /// An installation leaves out `workload-spec`, since the API server refuses an invalid
    /// workload itself. No API server sees the manifests of a dry run, so this puts it back.
    pub async fn stand_in_for_api_server(&mut self) -> Result<(), LoadError> {
        let spec = PolicySpec::new(format!("builtin:{WORKLOAD_SPEC}"));
        let is_it = |member: &Member| {
            let module = member.version.loaded().map(|it| &it.spec().module);
            member.name == WORKLOAD_SPEC || module == Some(&spec.module)
        };
        if self.set.cluster.is_none() || self.members.iter().any(is_it) {
            return Ok(());
        }
        let policies = [
            self.pipeline.policies(),
            &[self.load(WORKLOAD_SPEC, spec).await?],
        ]
        .concat();
        self.pipeline = pipeline(&self.set, policies);
        self.stand_ins.push(WORKLOAD_SPEC);
        Ok(())
    }

    async fn load(&self, name: &str, spec: PolicySpec) -> Result<Arc<Policy>, LoadError> {
        let document = PolicyDocument {
            name: name.to_owned(),
            spec,
            source: Default::default(),
        };
        let loaded = self.loader.load(&document).await;
        Ok(loaded
            .map_err(|error| LoadError::Policies(vec![error.to_string()]))?
            .policy)
    }

    /// The Policy that does the API server's validation, if the set has one.
    pub fn api_validation(&self) -> Option<&PolicySpec> {
        let module = PolicySpec::new(format!("builtin:{WORKLOAD_SPEC}")).module;
        self.pipeline
            .policies()
            .iter()
            .map(|it| it.spec())
            .find(|it| it.module == module && it.settings.is_empty())
    }

    /// That Policy for the other kinds, with its mode, namespaces and exceptions.
    pub async fn validation_of_other_kinds(&self) -> Result<Option<Pipeline>, LoadError> {
        let Some(spec) = self
            .api_validation()
            .filter(|it| it.matches.kinds.is_empty())
        else {
            return Ok(None);
        };
        let mut policies = Vec::new();
        for (name, objects) in [("object-metadata", "metadata"), ("object-spec", "specs")] {
            let mut spec = spec.clone();
            spec.settings.insert("objects".to_owned(), objects.into());
            policies.push(self.load(name, spec).await?);
        }
        Ok(Some(pipeline(&self.set, policies)))
    }

    /// The validation that a CRD's schema asks for. Its rules are anyone's code, so they run in the sandbox.
    pub async fn validation_by_schema(
        &self,
        kind: &GroupVersionKind,
        schema: &Value,
    ) -> Result<Pipeline, LoadError> {
        let mut spec = PolicySpec::new(format!("builtin:{CUSTOM_RESOURCE}"));
        spec.existing = Existing::Strict;
        (spec.limits.timeout.0, spec.limits.memory.0) = (Duration::from_secs(10), 256 << 20);
        spec.settings.insert(
            "kinds".to_owned(),
            [format!("{}/{}", kind.group, kind.kind)].as_slice().into(),
        );
        spec.settings.insert("schema".to_owned(), schema.clone());
        Ok(Pipeline::new(
            vec![self.load(CUSTOM_RESOURCE, spec).await?],
            Arc::new(NoLookups),
        ))
    }

    /// Keeps the policies out of those of these namespaces that the cluster's webhooks leave out.
    pub async fn keep_to_covered(&mut self, namespaces: impl FnOnce() -> Namespaces) -> Uncovered {
        let Some(policies) = &self.set.cluster else {
            return Uncovered::default();
        };
        let (webhooks, cluster) = (&policies.webhooks, policies.cluster());
        let uncovered = webhooks.uncovered(cluster, namespaces()).await;
        self.keep_out_of(&uncovered);
        self.notices.extend(uncovered.notices());
        uncovered
    }

    /// What the API server does itself, it does in every namespace.
    pub fn keep_out_of(&mut self, uncovered: &Uncovered) {
        self.pipeline = uncovered.exclude_from(&self.pipeline, |policy| {
            self.stand_ins.contains(&&**policy.name())
                || (self.set.cluster.iter()).any(|it| it.is_run_by_api_server(policy))
        });
    }

    /// What to tell the user, if the command runs `only` one phase or else both.
    pub fn listing(&self, only: Option<Phase>) -> Listing {
        let listed = self.members.iter().map(|it| Listed::of(it, only));
        let mut listing = Listing::new(&self.set.paths, listed, only);
        listing.notices.clone_from(&self.notices);
        listing.stand_ins.clone_from(&self.stand_ins);
        listing
    }
}

fn pipeline(set: &Set, policies: Vec<Arc<Policy>>) -> Pipeline {
    Pipeline::new(policies, Arc::new(NoLookups)).with_workloads(&set.workload_types())
}

/// The namespaces that these inputs are in, or that they create.
pub fn namespaces_of(inputs: &[Input], default: &str) -> Namespaces {
    let mut namespaces = Namespaces::new();
    for input in inputs {
        let (mut object, mut default) = (input.value.unpack(), default.to_owned());
        if let Some(Ok(Subject { request, .. })) =
            input.is_review().then(|| Subject::of_review(&object))
        {
            let sent = request.object().map(|it| it.into_owned());
            object = sent.or(request.old_object).unwrap_or_default();
            default = request.namespace;
        }
        let (kind, metadata) = (GroupVersionKind::of(&object), &object["metadata"]);
        let text = |field| metadata[field].as_str().filter(|it: &&str| !it.is_empty());
        if kind.group.is_empty() && kind.kind == "Namespace" {
            let name = text("name").unwrap_or_default().to_owned();
            namespaces.insert(name, Some(metadata["labels"].clone()));
        } else if !usher_kubernetes::kinds::is_cluster_scoped(&kind.group, &kind.kind) {
            let name = text("namespace").unwrap_or(&default);
            namespaces.entry(name.to_owned()).or_default();
        }
    }
    namespaces.remove("");
    namespaces
}
