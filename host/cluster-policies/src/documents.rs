//! Reads the documents that decide what an installation runs.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::{Cluster, ListError, Resource, Retries};
use usher_controllers::Installation;
use usher_controllers::reload::{Importing, LastGood};
use usher_controllers::replicas::{self, ReplicaReport};
use usher_loader::{Config, DocumentSource, Imports, WorkloadDocument};
use usher_pipeline::Policy;

use crate::other_tools::{self, counted};
use crate::{Notice, SeveralInstallations, Webhooks};
use crate::{installation, metadata, resources};

/// A cluster's policies as they are written, before any is loaded.
pub struct ClusterPolicies {
    pub(crate) cluster: Arc<Cluster>,
    installation: Option<Installation>,
    /// What its replicas say of themselves, if that can be read.
    pub(crate) replicas: Vec<ReplicaReport>,
    pub(crate) configured: Config,
    /// The Policy objects.
    pub(crate) objects: Vec<Value>,
    workload_kinds: Vec<WorkloadDocument>,
    /// The admission policies that the API server runs, and their bindings.
    pub(crate) admission: Imports,
    pub webhooks: Webhooks,
    pub notices: Vec<Notice>,
}

impl ClusterPolicies {
    /// Reads those of the installation that was `chosen`, or else of the only one.
    /// What cannot be read becomes a notice, and the rest goes on.
    pub async fn read(
        cluster: &Arc<Cluster>,
        chosen: Option<&Installation>,
    ) -> Result<Self, SeveralInstallations> {
        let mut notices = Vec::new();
        let installation = installation::find(cluster, chosen, &mut notices).await?;
        let mut all = Self {
            cluster: Arc::clone(cluster),
            installation: installation.clone(),
            replicas: Vec::new(),
            configured: Config::default(),
            objects: Vec::new(),
            workload_kinds: Vec::new(),
            admission: Imports::default(),
            webhooks: Webhooks::default(),
            notices,
        };
        let mut arguments = Ok(Vec::new());
        if let Some(installation) = &installation {
            all.read_configured(installation).await;
            arguments = installation::arguments(cluster, installation).await;
            let known = Vec::from_iter(arguments.iter().flatten().map(String::as_str));
            other_tools::import(
                cluster,
                &Importing::of_arguments(&known),
                &mut all.configured,
                &mut all.notices,
            )
            .await;
            all.replicas = (replicas::running(cluster, installation).await).unwrap_or_default();
            all.webhooks = Webhooks::read(cluster, installation, &mut all.notices).await;
        }
        all.read_objects(arguments).await;
        all.admission = other_tools::read(cluster, &mut all.notices).await;
        Ok(all)
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    /// The WorkloadKinds, those that win a kind first. `overrides` replace those of their names.
    pub fn workload_kinds(&self, overrides: &Config) -> Vec<WorkloadDocument> {
        let is_replaced = |name: &str| overrides.workloads.iter().any(|it| it.name == name);
        let own = self.workload_kinds.iter().chain(&self.configured.workloads);
        let kept = own.filter(|it| !is_replaced(&it.name));
        overrides.workloads.iter().chain(kept).cloned().collect()
    }

    /// Other tools' documents in the cluster, with which those of `--config` are linked.
    pub fn imports(&self) -> Imports {
        self.configured.imports.over(&self.admission)
    }

    /// Whether the API server would run this policy itself, and so whatever the webhooks leave out.
    pub fn is_run_by_api_server(&self, policy: &Policy) -> bool {
        let is_configured = self.configured.find(policy.name()).is_some()
            || (self.objects.iter()).any(|it| metadata(it, "name") == &**policy.name());
        usher_loader::is_admission_policy(policy.spec()) && !is_configured
    }

    pub(crate) fn is_installed(&self) -> bool {
        self.installation.is_some()
    }

    /// The installation or, if none was found, that of a server started by hand with this kubeconfig.
    pub(crate) fn home(&self) -> Installation {
        let by_hand =
            || installation::named(self.cluster.default_namespace(), Installation::UNREGISTERED);
        self.installation.clone().unwrap_or_else(by_hand)
    }

    pub(crate) fn last_good(&self) -> LastGood {
        LastGood::new(Arc::clone(&self.cluster), self.home())
    }

    async fn read_configured(&mut self, installation: &Installation) {
        let (source, mut config) = (format!("ConfigMap {installation}"), Config::default());
        let text = installation::configuration(&self.cluster, installation).await;
        let added = text.and_then(|text| {
            let added = config.add(&text, Path::new(&source));
            (added.and_then(|()| config.link(&Imports::default())))
                .map_err(|error| error.to_string())
        });
        let cause = match added {
            Ok(()) if config.policies.is_empty() && config.workloads.is_empty() => {
                "it has no documents".to_owned()
            }
            Ok(()) => return self.configured = config,
            Err(cause) => cause,
        };
        let cause = format!("cannot read the {source}: {cause}");
        let stored = format!("the last good set of {installation}");
        self.notices
            .push(match self.last_good().config(Path::new(&stored)).await {
                Ok(Some(config)) => {
                    self.configured = config;
                    Notice::warning(format!(
                        "the last configured set that the server stored ran: {cause}"
                    ))
                }
                _ => Notice::error(format!("the configured set did not run: {cause}")),
            });
    }

    async fn read_objects(&mut self, arguments: Result<Vec<String>, String>) {
        let (policies, kinds) = tokio::join!(
            self.list(resources::policies()),
            self.list(resources::workload_kinds())
        );
        let is_empty = |listed: &Result<Vec<_>, _>| listed.as_ref().is_ok_and(Vec::is_empty);
        if is_empty(&policies) && is_empty(&kinds) {
            return;
        }
        if let Some(installation) = &self.installation {
            match arguments.map(|it| it.iter().any(|it| it == "--watch-policies")) {
                Ok(true) => {}
                Ok(false) => {
                    let count = policies.map_or(0, |all| all.len());
                    let ignored = counted(count, "Policy object", "Policy objects");
                    return self.notices.extend(ignored.map(|ignored| {
                        Notice::note(format!(
                            "left out {ignored}: {installation} runs without --watch-policies"
                        ))
                    }));
                }
                Err(cause) => self.notices.push(Notice::warning(format!(
                    "cannot read the Deployment {installation} ({cause}), so it is taken to \
                     watch Policy objects, as the chart does by default"
                ))),
            }
        }
        self.objects = self.or_none(policies, "Policy objects did not run");
        for object in self.or_none(kinds, "WorkloadKind objects were left out") {
            let name = metadata(&object, "name");
            let document = usher_loader::document("WorkloadKind", name, object["spec"].clone());
            match WorkloadDocument::from_value(&document) {
                Ok(mut read) => {
                    read.source = DocumentSource::named("WorkloadKind object");
                    self.workload_kinds.push(read);
                }
                Err(cause) => self.notices.push(Notice::warning(format!(
                    "the WorkloadKind {name} is ignored, as it is in the cluster: {cause}"
                ))),
            }
        }
    }

    /// Without the CRD there are none.
    async fn list(&self, resource: Resource) -> Result<Vec<Value>, ListError> {
        let listed = (self.cluster).list_everywhere(&resource, None, Retries::Usual);
        match listed.await {
            Err(ListError::NotServed(_)) => Ok(Vec::new()),
            listed => listed,
        }
    }

    fn or_none(&mut self, listed: Result<Vec<Value>, ListError>, effect: &str) -> Vec<Value> {
        listed.unwrap_or_else(|error| {
            (self.notices).push(Notice::error(format!("the cluster's {effect}: {error}")));
            Vec::new()
        })
    }
}
