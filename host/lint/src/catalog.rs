//! The kinds that are known to exist.

use serde_json::Value;
use usher_contract::{KindPattern, WorkloadKind};
use usher_kubernetes::kinds::is_cluster_scoped;
use usher_kubernetes::schema::{self, Schema};

/// Kinds that are sent only to a subresource, and have no schema here.
const CONNECT_OPTIONS: [&str; 6] = [
    "NodeProxyOptions",
    "PodAttachOptions",
    "PodExecOptions",
    "PodPortForwardOptions",
    "PodProxyOptions",
    "ServiceProxyOptions",
];

/// One version of a kind.
pub(crate) struct Kind {
    pub group: String,
    pub version: String,
    pub name: String,
    /// None for one of Kubernetes' own, whose schema is read when it is needed.
    custom_schema: Option<Value>,
    /// Whether `scale` sets its `spec.replicas`.
    pub scales: bool,
    pub is_cluster_scoped: bool,
}

impl Kind {
    pub fn schema(&self) -> Schema {
        let api_version = [&*self.group, &self.version].join("/");
        let built_in = || Schema::built_in(api_version.trim_start_matches('/'), &self.name);
        match &self.custom_schema {
            Some(schema) => Schema::custom(schema.clone()),
            None => built_in().unwrap_or(Schema::custom(Value::Null)),
        }
    }

    pub fn workload(&self) -> Option<WorkloadKind> {
        WorkloadKind::find(&self.group, &self.name)
    }

    pub fn is_matched_by(&self, pattern: &KindPattern) -> bool {
        pattern.matches(&self.group, &self.name)
            && (pattern.version.as_ref()).is_none_or(|version| *version == self.version)
    }
}

/// Whether objects of this kind are only ever sent to a subresource of another.
pub(crate) fn is_subresource_kind(pattern: &KindPattern) -> bool {
    let own = [
        ("autoscaling", "Scale"),
        ("policy", "Eviction"),
        ("authentication.k8s.io", "TokenRequest"),
    ];
    let mut all = own
        .into_iter()
        .chain(CONNECT_OPTIONS.map(|kind| ("", kind)));
    pattern.kind.is_some() && all.any(|(group, kind)| pattern.matches(group, kind))
}

/// What is known of a cluster's kinds.
pub struct Catalog {
    pub(crate) kinds: Vec<Kind>,
    /// If a cluster has listed its kinds, the groups that did not answer. Any other kind does not exist.
    pub(crate) unlisted_groups: Option<Vec<String>>,
    /// The kinds, as they were spelled, that RBAC does not let Usher look up.
    pub(crate) forbidden: Vec<String>,
}

impl Catalog {
    /// Kubernetes' own kinds.
    pub fn built_in() -> Self {
        let mut catalog = Self {
            kinds: Vec::new(),
            unlisted_groups: None,
            forbidden: Vec::new(),
        };
        for (api_version, name) in schema::kinds().chain(CONNECT_OPTIONS.map(|kind| ("v1", kind))) {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            catalog.add(group, version, name);
        }
        catalog
    }

    pub(crate) fn add(&mut self, group: &str, version: &str, name: &str) -> &mut Kind {
        use WorkloadKind::{Deployment, ReplicaSet, ReplicationController, StatefulSet};
        let is_same = |it: &Kind| (&*it.group, &*it.version, &*it.name) == (group, version, name);
        let at = self.kinds.iter().position(is_same).unwrap_or_else(|| {
            self.kinds.push(Kind {
                group: group.to_owned(),
                version: version.to_owned(),
                name: name.to_owned(),
                custom_schema: None,
                scales: matches!(
                    WorkloadKind::find(group, name),
                    Some(Deployment | ReplicaSet | ReplicationController | StatefulSet)
                ),
                is_cluster_scoped: is_cluster_scoped(group, name),
            });
            self.kinds.len() - 1
        });
        &mut self.kinds[at]
    }

    /// Adds the kind that a CustomResourceDefinition defines.
    pub fn define(&mut self, crd: &Value) {
        let spec = &crd["spec"];
        let (Some(group), Some(name)) = (spec["group"].as_str(), spec["names"]["kind"].as_str())
        else {
            return;
        };
        let versions = spec["versions"].as_array().into_iter().flatten();
        for version in versions.filter(|version| version["served"] != false) {
            let kind = self.add(group, version["name"].as_str().unwrap_or_default(), name);
            kind.custom_schema = Some(version["schema"]["openAPIV3Schema"].clone());
            kind.scales = version["subresources"]["scale"]["specReplicasPath"] == ".spec.replicas";
            kind.is_cluster_scoped = spec["scope"] == "Cluster";
        }
    }

    /// Notes that RBAC forbids a lookup, whose kind is spelled as its policy does.
    pub fn forbid(&mut self, kind: &str) {
        self.forbidden.push(kind.to_owned());
    }

    pub(crate) fn matching<'a>(
        &'a self,
        patterns: &'a [KindPattern],
    ) -> impl Iterator<Item = &'a Kind> + Clone {
        (self.kinds.iter()).filter(|kind| patterns.iter().any(|it| kind.is_matched_by(it)))
    }
}
