//! One view of every kind that has a pod template.

use usher_contract::WorkloadKind;

use crate::Node;

/// A Pod, or anything that makes Pods.
#[derive(Clone, Copy, Debug)]
pub struct Workload<'a> {
    kind: Option<WorkloadKind>,
    template_path: &'a str,
    object: Node<'a>,
}

impl<'a> Workload<'a> {
    /// Views an object of the given kind, such as one that was looked up.
    pub fn new(kind: WorkloadKind, object: Node<'a>) -> Self {
        Self {
            kind: Some(kind),
            template_path: kind.template_path(),
            object,
        }
    }

    pub(crate) fn custom(template_path: &'a str, object: Node<'a>) -> Self {
        Self {
            kind: None,
            template_path,
            object,
        }
    }

    /// The JSON Pointer of the pod template, which is empty for a Pod.
    pub fn template_path(self) -> &'a str {
        self.template_path
    }

    /// Which of the eight it is. A custom kind counts as a ReplicaSet, the plainest maker
    /// of Pods: use [`built_in_kind`](Self::built_in_kind) where the difference matters.
    pub fn kind(self) -> WorkloadKind {
        self.kind.unwrap_or(WorkloadKind::ReplicaSet)
    }

    /// Which of the eight it is, unless it is a custom kind.
    pub fn built_in_kind(self) -> Option<WorkloadKind> {
        self.kind
    }

    /// Whether it is a Pod, and so its own template.
    pub fn is_pod(self) -> bool {
        self.kind() == WorkloadKind::Pod
    }

    /// The whole object.
    pub fn object(self) -> Node<'a> {
        self.object
    }

    /// The workload's own `metadata`.
    pub fn metadata(self) -> Node<'a> {
        self.object.get("metadata")
    }

    /// The workload's own `spec`.
    pub fn spec(self) -> Node<'a> {
        self.object.get("spec")
    }

    /// The pod template, with its `metadata` and `spec`.
    pub fn template(self) -> Node<'a> {
        self.object.at(self.template_path)
    }

    /// The pod template's `spec`.
    pub fn pod_spec(self) -> Node<'a> {
        self.template().get("spec")
    }

    /// The workload's own labels.
    pub fn labels(self) -> Node<'a> {
        self.metadata().get("labels")
    }

    /// The pod template's labels.
    pub fn template_labels(self) -> Node<'a> {
        self.template().at("metadata/labels")
    }

    /// One annotation of the pod template.
    pub fn template_annotation(self, key: &str) -> Node<'a> {
        self.template().at("metadata/annotations").get(key)
    }

    /// The Job's `spec`, for a Job or CronJob.
    pub fn job_spec(self) -> Option<Node<'a>> {
        match self.kind() {
            WorkloadKind::Job => Some(self.spec()),
            WorkloadKind::CronJob => Some(self.spec().at("jobTemplate/spec")),
            _ => None,
        }
    }

    /// The labels that the selector requires: `matchLabels`, or the flat map
    /// of a ReplicationController. A Pod or CronJob has no selector.
    pub fn match_labels(self) -> Option<Node<'a>> {
        match self.kind() {
            WorkloadKind::Pod | WorkloadKind::CronJob => None,
            WorkloadKind::ReplicationController => Some(self.spec().get("selector")),
            _ => Some(self.spec().at("selector/matchLabels")),
        }
    }

    /// The ordinary containers.
    pub fn containers(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.pod_spec().get("containers").items()
    }

    /// The init containers.
    pub fn init_containers(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.pod_spec().get("initContainers").items()
    }

    /// The ephemeral containers, which only a running Pod has.
    pub fn ephemeral_containers(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.pod_spec().get("ephemeralContainers").items()
    }

    /// Init, ordinary and ephemeral containers, in that order.
    pub fn all_containers(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let spec = self.pod_spec();
        ["initContainers", "containers", "ephemeralContainers"]
            .into_iter()
            .filter_map(move |list| spec.find([list]))
            .flat_map(Node::items)
    }
}
