//! The objects to judge, grouped by top owner.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use usher_cluster::ListError;
use usher_contract::KindPattern;
use usher_inventory::{Id, Owners, Source};
use usher_kubernetes::workloads::WorkloadTypes;
use usher_pipeline::{GroupVersionKind, Request};

use crate::Coverage;
use crate::workload::{is_finished, is_history};

/// Names an object of any kind.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    /// `kind:namespace:name`.
    pub id: String,
    pub api_version: String,
    pub kind: String,
    /// Empty if it is cluster-scoped.
    pub namespace: String,
    pub name: String,
    #[serde(skip)]
    pub uid: Option<String>,
}

impl ObjectRef {
    fn new(of: &GroupVersionKind, namespace: &str, name: &str, uid: Option<&str>) -> Self {
        Self {
            id: format!("{}:{namespace}:{name}", of.kind.to_ascii_lowercase()),
            api_version: of.api_version(),
            kind: of.kind.clone(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            uid: uid.map(str::to_owned),
        }
    }

    fn of(object: &Value) -> Option<Self> {
        let text = |key| object["metadata"][key].as_str();
        let (kind, namespace) = (GroupVersionKind::of(object), text("namespace"));
        let namespace = namespace.unwrap_or_default();
        Some(Self::new(&kind, namespace, text("name")?, text("uid")))
    }

    pub(crate) fn of_request(request: &Request) -> Self {
        let name = request.display_name();
        Self::new(&request.kind, &request.namespace, name, None)
    }
}

/// An object as text, which takes a tenth of the memory of its tree.
struct Stored {
    reference: Arc<ObjectRef>,
    json: Box<str>,
    is_finished: bool,
    is_history: bool,
}

impl Stored {
    fn new(mut object: Value, id: Option<&Id>) -> Option<Self> {
        let mut reference = ObjectRef::of(&object)?;
        reference.id = id.map_or(reference.id, Id::to_string);
        let reference = Arc::new(reference);
        let (is_finished, is_history) = (is_finished(&object), is_history(&object));
        let members = object.as_object_mut()?;
        members.remove("status");
        if reference.api_version == "v1" && reference.kind == "ConfigMap" {
            // Added for lookups: a request would not have it.
            members.remove("keys");
        }
        Some(Self {
            reference,
            json: object.to_string().as_str().into(),
            is_finished,
            is_history,
        })
    }

    fn unpack(&self) -> Value {
        let mut object = serde_json::from_str(&self.json).expect("its source parsed it");
        // A dump may have been written by hand.
        usher_kubernetes::defaults::apply(&mut object);
        object
    }
}

/// What one audit judges.
#[derive(Default)]
pub struct Objects {
    workloads: HashMap<Id, Stored>,
    owners: Owners,
    /// By namespace, kind, name and group, since two patterns can name one kind.
    others: BTreeMap<[String; 4], Stored>,
}

impl Objects {
    pub fn new(types: &WorkloadTypes, given: impl IntoIterator<Item = Value>) -> Self {
        let mut objects = Self {
            owners: Owners::new(types),
            ..Self::default()
        };
        given.into_iter().for_each(|object| objects.insert(object));
        objects
    }

    /// Lists each kind once. In one namespace, cluster-scoped objects are left out.
    pub async fn read(
        source: &Source,
        coverage: &Coverage,
        namespace: Option<&str>,
        mut tick: impl FnMut(),
    ) -> Result<Self, ListError> {
        let mut objects = Self::new(source.workloads(), []);
        for kind in &coverage.judged {
            let is_global =
                (kind.group.as_ref().zip(kind.kind.as_ref())).is_some_and(|(group, kind)| {
                    usher_kubernetes::kinds::is_cluster_scoped(group, kind)
                });
            if is_global && namespace.is_some() {
                continue;
            }
            let keep = |object: Value| {
                tick();
                if namespace.is_none_or(|name| object["metadata"]["namespace"] == name) {
                    objects.insert(object);
                }
            };
            source.each(kind, namespace, keep).await?;
        }
        Ok(objects)
    }

    fn insert(&mut self, object: Value) {
        let (id, of) = (self.owners.insert(&object), GroupVersionKind::of(&object));
        let Some(stored) = Stored::new(object, id.as_ref()) else {
            return;
        };
        if let Some(id) = id {
            self.workloads.insert(id, stored);
        } else {
            let ObjectRef {
                namespace, name, ..
            } = &*stored.reference;
            let key = [namespace.clone(), of.kind, name.clone(), of.group];
            self.others.insert(key, stored);
        }
    }

    /// How many objects were read.
    pub fn count(&self) -> usize {
        self.workloads.len() + self.others.len()
    }

    /// The namespace that each object is in or, for a Namespace, its own name.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        let all = self.workloads.values().chain(self.others.values());
        all.map(|stored| match &*stored.reference {
            it if it.api_version == "v1" && it.kind == "Namespace" => it.name.as_str(),
            it => it.namespace.as_str(),
        })
    }

    pub(crate) fn workload(
        &self,
        kind: &KindPattern,
        namespace: &str,
        name: &str,
    ) -> Option<Value> {
        let id = Id {
            kind: self
                .owners
                .types()
                .find(kind.group.as_ref()?, kind.kind.as_ref()?)?,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        };
        self.workloads.get(&id).map(Stored::unpack)
    }

    /// Every object in exactly one family, sorted by namespace and id.
    pub fn families(&self) -> Vec<Family<'_>> {
        let mut by_top = HashMap::<Id, Vec<_>>::new();
        for (id, stored) in &self.workloads {
            let top = self.owners.top(id);
            let rank = (*id != top, stored.reference.kind == "Pod", id);
            if *id == top || !stored.is_history {
                by_top.entry(top).or_default().push((rank, stored));
            }
        }
        let workloads = by_top.into_values().map(|mut members| {
            members.sort_by_key(|(rank, _)| *rank);
            Family(members.into_iter().map(|(_, stored)| stored).collect())
        });
        let others = self.others.values().map(|stored| Family(vec![stored]));
        let mut families: Vec<_> = workloads.chain(others).collect();
        families
            .sort_by_key(|family| (&family.0[0].reference.namespace, &family.0[0].reference.id));
        families
    }
}

/// A top owner, then the workloads that it owns, then their Pods.
pub struct Family<'a>(Vec<&'a Stored>);

pub(crate) struct Member {
    pub object: Value,
    pub is_finished: bool,
}

impl Family<'_> {
    pub(crate) fn top(&self) -> &Arc<ObjectRef> {
        &self.0[0].reference
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = Member> {
        self.0.iter().map(|stored| Member {
            object: stored.unpack(),
            is_finished: stored.is_finished,
        })
    }
}
