//! One line's worth about each workload.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use usher_kubernetes::workloads::WorkloadTypes;

use crate::rollout::{self, items, text};
use crate::{Id, Owners, Rollout, Stage};

/// What the list shows of a workload.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Summary {
    pub id: Id,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: Option<String>,
    /// None, like `desired`, for a CronJob and for a custom kind that counts no replicas.
    pub ready: Option<u64>,
    pub desired: Option<u64>,
    pub status: Stage,
    pub rollout: Rollout,
    /// Helm's `release/chart`.
    pub app: Option<String>,
    /// Of the containers, each once.
    pub images: Vec<String>,
    pub init_images: Vec<String>,
    pub node_selector: BTreeMap<String, String>,
    pub created: Option<String>,
}

impl Summary {
    pub(crate) fn new(id: Id, object: &Value) -> Self {
        let (metadata, pod) = (&object["metadata"], &id.kind.template(object)["spec"]);
        let (ready, desired) = rollout::counts(id.kind.built_in(), object).unzip();
        let (status, rollout) = rollout::assess(id.kind.built_in(), object);
        Self {
            kind: id.kind.name().to_owned(),
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            uid: metadata["uid"].as_str().map(str::to_owned),
            id,
            ready,
            desired,
            status,
            rollout,
            app: app(&metadata["labels"]),
            images: images(&pod["containers"]),
            init_images: images(&pod["initContainers"]),
            node_selector: strings(&pod["nodeSelector"]),
            created: metadata["creationTimestamp"].as_str().map(str::to_owned),
        }
    }
}

pub(crate) fn strings(map: &Value) -> BTreeMap<String, String> {
    let entries = map.as_object().into_iter().flatten();
    entries
        .map(|(key, value)| (key.clone(), text(value)))
        .collect()
}

fn app(labels: &Value) -> Option<String> {
    let label = |keys: [&str; 2]| {
        (keys.into_iter()).find_map(|key| labels[key].as_str().filter(|value| !value.is_empty()))
    };
    let release = label(["app.kubernetes.io/instance", "release"])?;
    Some(format!("{release}/{}", label(["helm.sh/chart", "chart"])?))
}

fn images(containers: &Value) -> Vec<String> {
    let mut images = Vec::new();
    for image in items(containers).map(|container| text(&container["image"])) {
        if !image.is_empty() && !images.contains(&image) {
            images.push(image);
        }
    }
    images
}

/// Workloads of every kind, owned ones included.
pub struct Inventory {
    pub(crate) owners: Owners,
    pub(crate) all: BTreeMap<Id, Summary>,
}

impl Inventory {
    pub fn new(types: &WorkloadTypes) -> Self {
        Self {
            owners: Owners::new(types),
            all: BTreeMap::new(),
        }
    }

    /// Adds or replaces a workload, and returns its id.
    pub fn insert(&mut self, object: &Value) -> Option<Id> {
        let id = self.owners.insert(object)?;
        self.all
            .insert(id.clone(), Summary::new(id.clone(), object));
        Some(id)
    }

    pub(crate) fn remove(&mut self, id: &Id) {
        self.owners.remove(id);
        self.all.remove(id);
    }

    /// Those that are not folded into an owner, by namespace, kind and name.
    pub fn tops(&self) -> impl Iterator<Item = &Summary> {
        self.all.values().filter(|summary| self.is_top(&summary.id))
    }

    pub(crate) fn is_top(&self, id: &Id) -> bool {
        self.owners.top(id) == *id
    }
}
