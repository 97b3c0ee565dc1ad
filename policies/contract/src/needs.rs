//! What `configure` returns.

use serde::{Deserialize, Serialize};

use crate::{Caution, InvalidPath, PathSet, Projection, RegistryNeed, Rule, WorkloadKind};

/// What is being done to the object.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    /// The word in an AdmissionRequest.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

fn create_and_update() -> Vec<Operation> {
    vec![Operation::Create, Operation::Update]
}

pub(crate) fn strings<T: AsRef<str>>(
    items: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = String> {
    items.into_iter().map(|item| item.as_ref().to_owned())
}

/// Shows a request to `scale` as an update of the workload, in place of the
/// Scale object, so that a rule on replicas is written once.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScaleView {
    /// The workload's kind, name and `spec.replicas`.
    Replicas,
    /// The stored workload with the new replicas. It costs a request to the API server.
    Workload,
}

/// The requests that a policy wants, and the parts of them.
///
/// A path is a JSON Pointer in which `*` stands for every key or index. The
/// prefix `template:` starts it at the pod template of any workload kind.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Needs {
    /// `Kind`, `group/Kind` or `*`.
    pub kinds: Vec<String>,
    /// Whether it also takes the custom kinds that are declared to have a pod template.
    #[serde(
        default,
        rename = "customWorkloads",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub custom_workloads: bool,
    /// CREATE and UPDATE unless set.
    #[serde(default = "create_and_update")]
    pub operations: Vec<Operation>,
    /// Subresources that are sent besides the resource itself.
    #[serde(default)]
    pub subresources: Vec<String>,
    /// Paths that the policy reads.
    #[serde(default)]
    pub reads: Vec<String>,
    /// Paths that the policy may edit, and so also reads.
    #[serde(default)]
    pub writes: Vec<String>,
    /// Other objects that the policy may ask for.
    #[serde(default)]
    pub lookups: Vec<LookupNeed>,
    /// Whether it asks what the requester may do.
    #[serde(
        default,
        rename = "checksAccess",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub checks_access: bool,
    /// Whether it is told the time.
    #[serde(
        default,
        rename = "readsClock",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub reads_clock: bool,
    /// If it names paths, the policy has nothing to say unless the object or the stored one
    /// has one of them, and is not run. They have no wildcards, and count as read.
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "onlyWith")]
    pub only_with: Vec<String>,
    /// Whether a mutator runs a second time, after the others, if the object was changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reinvoked: bool,
    /// Keys of labels that it reads, and that a mutator is also told of as they were before any mutator ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "sentLabels")]
    pub sent_labels: Vec<String>,
    /// Every rule that it can report, if it says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// What it is sent for the subresource `scale`, if not the Scale object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<ScaleView>,
    /// What `usher config check` should say of its settings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<Caution>,
    /// It asks registries about images.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry: Option<RegistryNeed>,
    /// It also takes any other kind that the Policy's `match.kinds` names.
    #[serde(
        default,
        rename = "namedKinds",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub named_kinds: bool,
}

impl Needs {
    /// CREATE and UPDATE of these kinds: `Kind`, `group/Kind` or `*`.
    pub fn kinds<T: AsRef<str>>(kinds: impl IntoIterator<Item = T>) -> Self {
        Self {
            kinds: strings(kinds).collect(),
            custom_workloads: false,
            operations: create_and_update(),
            subresources: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            lookups: Vec::new(),
            checks_access: false,
            reads_clock: false,
            only_with: Vec::new(),
            reinvoked: false,
            sent_labels: Vec::new(),
            rules: Vec::new(),
            scale: None,
            cautions: Vec::new(),
            registry: None,
            named_kinds: false,
        }
    }

    /// CREATE and UPDATE of all eight workload kinds, and of [custom ones](Self::custom_workloads).
    pub fn workloads() -> Self {
        Self::workloads_of(WorkloadKind::ALL).custom_workloads()
    }

    /// Also the custom kinds, such as Argo's Rollout, that a `WorkloadKind` declares.
    /// A mutator is sent one only if its Policy's `match.kinds` names it.
    pub fn custom_workloads(mut self) -> Self {
        self.custom_workloads = true;
        self
    }

    /// CREATE and UPDATE of just these workload kinds.
    pub fn workloads_of(kinds: impl IntoIterator<Item = WorkloadKind>) -> Self {
        Self::kinds(kinds.into_iter().map(|kind| match kind.group() {
            "" => ["core/", kind.name()].concat(),
            group => [group, "/", kind.name()].concat(),
        }))
    }

    /// These operations, in place of CREATE and UPDATE.
    pub fn operations(mut self, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.operations = operations.into_iter().collect();
        self
    }

    /// Also these subresources, such as `ephemeralcontainers`.
    pub fn subresources<T: AsRef<str>>(mut self, names: impl IntoIterator<Item = T>) -> Self {
        self.subresources.extend(strings(names));
        self
    }

    /// Reads these paths. A policy that declares none gets the whole object.
    pub fn reads<T: AsRef<str>>(mut self, paths: impl IntoIterator<Item = T>) -> Self {
        self.reads.extend(strings(paths));
        self
    }

    /// Edits, and reads, these paths.
    pub fn writes<T: AsRef<str>>(mut self, paths: impl IntoIterator<Item = T>) -> Self {
        self.writes.extend(strings(paths));
        self
    }

    /// Reads these fields (`image`, `ports/*/name`) of every container, init
    /// container and ephemeral container.
    pub fn reads_containers<T: AsRef<str>>(mut self, fields: impl IntoIterator<Item = T>) -> Self {
        for field in fields {
            for list in ["initContainers", "containers", "ephemeralContainers"] {
                let path = ["template:/spec/", list, "/*/", field.as_ref()].concat();
                self.reads.push(path);
            }
        }
        self
    }

    /// Looks up objects of another kind.
    pub fn looks_up(mut self, lookup: LookupNeed) -> Self {
        self.lookups.push(lookup);
        self
    }

    /// Can report these rules: ids, or [`Rule`]s. List all of them, advice too,
    /// so that an exception for any other id is reported as a mistake.
    pub fn rules<T: Into<Rule>>(mut self, rules: impl IntoIterator<Item = T>) -> Self {
        self.rules.extend(rules.into_iter().map(Into::into));
        self
    }

    /// Also the subresource `scale`, shown as an update of the workload.
    pub fn scaling(mut self, view: ScaleView) -> Self {
        self.scale = Some(view);
        self.subresources(["scale"])
    }

    /// Says that a setting, given as a JSON Pointer, cannot do what it says.
    /// The policy still loads.
    pub fn caution(mut self, setting: impl Into<String>, message: impl Into<String>) -> Self {
        let (setting, message) = (setting.into(), message.into());
        self.cautions.push(Caution { setting, message });
        self
    }

    /// Adds a path to [`only_with`](Self::only_with).
    pub fn only_with(mut self, path: impl Into<String>) -> Self {
        self.only_with.push(path.into());
        self
    }

    /// The paths of everything that the policy is sent.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let declared = self
            .reads
            .iter()
            .chain(&self.writes)
            .chain(&self.only_with)
            .map(String::as_str);
        let whole = (self.reads.is_empty() && self.writes.is_empty()).then_some("");
        declared
            .chain(whole)
            .chain(["/metadata/name", "/metadata/generateName"])
    }

    /// Everything that the policy is sent.
    pub fn visible(&self) -> Result<Projection, InvalidPath> {
        Projection::new(&self.paths().collect::<Vec<_>>())
    }

    /// Everything that the policy may edit.
    pub fn writable(&self) -> Result<Projection, InvalidPath> {
        Projection::new(&self.writes.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// A kind that a policy looks up. The host caches only what is declared here.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LookupNeed {
    /// `Kind` or `group/Kind`.
    pub kind: String,
    /// Paths that the policy reads. None means the whole object.
    #[serde(default)]
    pub reads: Vec<String>,
    /// Paths of the strings that a list may be filtered on.
    #[serde(default)]
    pub indexes: Vec<String>,
    /// It cannot work within the request's namespace, so the Policy must grant others.
    #[serde(
        default,
        rename = "otherNamespaces",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub other_namespaces: bool,
}

impl LookupNeed {
    /// Objects of this kind: `Kind` or `group/Kind`.
    pub fn kind(kind: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            reads: Vec::new(),
            indexes: Vec::new(),
            other_namespaces: false,
        }
    }

    /// Reads only these paths of them, besides name and namespace.
    pub fn reads<T: AsRef<str>>(mut self, paths: impl IntoIterator<Item = T>) -> Self {
        self.reads.extend(strings(paths));
        self
    }

    /// Filters lists on the strings at these paths, in which `*` is every item or member.
    pub fn indexes<T: AsRef<str>>(mut self, paths: impl IntoIterator<Item = T>) -> Self {
        self.indexes.extend(strings(paths));
        self
    }

    /// Everything of such an object that the policy is sent.
    pub fn visible(&self) -> Result<PathSet, InvalidPath> {
        let declared = self.reads.iter().chain(&self.indexes).map(String::as_str);
        let whole = self.reads.is_empty().then_some("");
        let identity = ["/metadata/name", "/metadata/namespace"];
        let name = self.kind.rsplit('/').next().unwrap_or_default();
        let workload = WorkloadKind::ALL
            .into_iter()
            .find(|kind| kind.name() == name);
        PathSet::new(
            declared.chain(whole).chain(identity),
            workload.map(WorkloadKind::template_path),
        )
    }
}
