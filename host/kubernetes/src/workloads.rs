//! The kinds that have a pod template: Kubernetes' eight, and those that a `WorkloadKind` declares.

use std::sync::Arc;

use serde_json::Value;
use usher_contract::{KindPattern, WorkloadKind};

/// A custom kind with a pod template.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct CustomWorkload {
    pub kind: String,
    pub group: String,
    /// A JSON Pointer.
    pub template: String,
    /// The users who make objects from its template. `*` matches any run of characters.
    pub controllers: Vec<String>,
}

/// A kind with a pod template.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum WorkloadType {
    BuiltIn(WorkloadKind),
    Custom(Arc<CustomWorkload>),
}

impl WorkloadType {
    /// The value of `kind`.
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(kind) => kind.name(),
            Self::Custom(custom) => &custom.kind,
        }
    }

    /// The API group, empty for the core group.
    pub fn group(&self) -> &str {
        match self {
            Self::BuiltIn(kind) => kind.group(),
            Self::Custom(custom) => &custom.group,
        }
    }

    /// The JSON Pointer of the pod template. A Pod is its own.
    pub fn template_path(&self) -> &str {
        match self {
            Self::BuiltIn(kind) => kind.template_path(),
            Self::Custom(custom) => &custom.template,
        }
    }

    /// An object's pod template, or null.
    pub fn template<'a>(&self, object: &'a Value) -> &'a Value {
        object.pointer(self.template_path()).unwrap_or(&Value::Null)
    }

    pub fn built_in(&self) -> Option<WorkloadKind> {
        match self {
            Self::BuiltIn(kind) => Some(*kind),
            Self::Custom(_) => None,
        }
    }

    pub fn is_pod(&self) -> bool {
        *self == Self::BuiltIn(WorkloadKind::Pod)
    }

    pub fn pattern(&self) -> KindPattern {
        KindPattern::exact(self.group(), self.name())
    }

    /// Whether this kind's controller makes objects of the other. A custom one may make any.
    pub fn makes(&self, child: &Self) -> bool {
        use WorkloadKind::{CronJob, Deployment, Job, Pod, ReplicaSet};
        match self.built_in() {
            None => true,
            Some(Pod) => false,
            Some(Deployment) => child.built_in() == Some(ReplicaSet),
            Some(CronJob) => child.built_in() == Some(Job),
            Some(_) => child.is_pod(),
        }
    }
}

/// All the workload kinds that are known. By default those are the built-in ones.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct WorkloadTypes(Arc<[Arc<CustomWorkload>]>);

/// Of two that declare one kind, the first stands.
impl FromIterator<CustomWorkload> for WorkloadTypes {
    fn from_iter<I: IntoIterator<Item = CustomWorkload>>(declared: I) -> Self {
        let mut all: Vec<_> = declared.into_iter().map(Arc::new).collect();
        all.sort_by(|a, b| (&a.kind, &a.group).cmp(&(&b.kind, &b.group)));
        all.dedup_by(|a, b| (&a.kind, &a.group) == (&b.kind, &b.group));
        Self(all.into())
    }
}

impl WorkloadTypes {
    pub fn custom(&self) -> impl Iterator<Item = &CustomWorkload> {
        self.0.iter().map(Arc::as_ref)
    }

    /// The built-in kinds, then the custom ones.
    pub fn all(&self) -> impl Iterator<Item = WorkloadType> {
        let built_in = WorkloadKind::ALL.into_iter().map(WorkloadType::BuiltIn);
        built_in.chain(self.0.iter().cloned().map(WorkloadType::Custom))
    }

    pub fn find(&self, group: &str, kind: &str) -> Option<WorkloadType> {
        let custom = || {
            self.0
                .iter()
                .find(|it| it.kind == kind && it.group == group)
        };
        let built_in = WorkloadKind::find(group, kind).map(WorkloadType::BuiltIn);
        built_in.or_else(|| custom().cloned().map(WorkloadType::Custom))
    }

    /// The workload kind of an object, or of an owner reference.
    pub fn of(&self, object: &Value) -> Option<WorkloadType> {
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let (group, _) = api_version.split_once('/').unwrap_or_default();
        self.find(group, object["kind"].as_str()?)
    }
}

/// The built-in workload kind of an object, or of an owner reference.
pub fn built_in_kind(object: &Value) -> Option<WorkloadKind> {
    WorkloadTypes::default().of(object)?.built_in()
}
