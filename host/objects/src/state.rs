//! Lookups answered from objects in files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures::future::BoxFuture;
use serde_json::Value;
use usher_contract::{Filter, KindPattern, Unknown};
use usher_pipeline::{GroupVersionKind, Lookups, PullSecret};

use crate::Packed;
use crate::reduce::{group_and_kind, reduce};
use crate::table::{Table, name_of};
use usher_kubernetes::custom::Definitions;
use usher_kubernetes::{defaults, kinds, schema};

/// A fixed set of objects, standing in for a cluster.
pub struct State {
    /// By kind, then group.
    kinds: BTreeMap<String, BTreeMap<String, Mutex<Kind>>>,
    /// The custom kinds whose CRDs are among the objects.
    defined: HashSet<KindPattern>,
    /// Those CRDs.
    crds: HashMap<KindPattern, Packed>,
    /// The custom kinds whose CRDs say that they have no namespace.
    cluster_scoped: HashSet<KindPattern>,
    default_namespace: String,
    /// By namespace and name. They are kept apart, where no lookup reaches them.
    pull_secrets: Mutex<BTreeMap<[String; 2], PullSecret>>,
    rest: Rest,
    /// Whether its objects get the API server's defaults.
    is_defaulted: bool,
}

/// The objects of one kind. They are indexed when one is first looked up.
#[derive(Default)]
struct Kind {
    unread: Vec<Packed>,
    table: Option<Table>,
}

/// What is known of the objects that are not in the files.
enum Rest {
    Absent,
    Unknown,
    In(Arc<dyn Lookups>),
}

impl State {
    /// These objects and no others: whatever is not among them is absent.
    ///
    /// One with no namespace goes in `default_namespace`. Of two with the same
    /// name the later wins. One with no kind or name is left out.
    pub fn new(objects: impl IntoIterator<Item = Value>, default_namespace: &str) -> Self {
        let packed = objects
            .into_iter()
            .map(|it| (GroupVersionKind::of(&it), it.into()));
        Self::of_packed(packed, default_namespace)
    }

    /// As [`Self::new`]. It costs next to nothing for the kinds that are never looked up.
    pub fn of_packed(
        objects: impl IntoIterator<Item = (GroupVersionKind, Packed)>,
        default_namespace: &str,
    ) -> Self {
        let mut state = Self {
            kinds: BTreeMap::new(),
            defined: HashSet::from([usher_pipeline::delegation::kind()]),
            crds: HashMap::new(),
            pull_secrets: Mutex::default(),
            cluster_scoped: HashSet::new(),
            default_namespace: default_namespace.to_owned(),
            rest: Rest::Absent,
            is_defaulted: true,
        };
        for (GroupVersionKind { group, kind, .. }, object) in objects {
            if kind == "CustomResourceDefinition" {
                state.define(&object);
            }
            let of_kind = state
                .kinds
                .entry(kind)
                .or_default()
                .entry(group)
                .or_default();
            lock(of_kind).unread.push(object);
        }
        state
    }

    /// Notes the kind that a CustomResourceDefinition defines.
    fn define(&mut self, crd: &Packed) {
        let spec = &crd.unpack()["spec"];
        if let (Some(group), Some(kind)) = (spec["group"].as_str(), spec["names"]["kind"].as_str())
        {
            let kind = KindPattern::exact(group, kind);
            (self.cluster_scoped).extend((spec["scope"] == "Cluster").then(|| kind.clone()));
            self.crds.insert(kind.clone(), crd.clone());
            self.defined.insert(kind);
        }
    }

    /// Objects that were listed from a cluster. They are reduced already, and
    /// to do that again would lose a Secret's keys.
    pub fn listed(objects: impl IntoIterator<Item = Value>) -> Self {
        let mut state = Self::new([], "");
        for object in objects {
            let GroupVersionKind { group, kind, .. } = GroupVersionKind::of(&object);
            let namespaced = object["metadata"]["namespace"].is_string();
            let of_kind = state
                .kinds
                .entry(kind)
                .or_default()
                .entry(group)
                .or_default();
            (lock(of_kind)
                .table
                .get_or_insert_with(|| Table::new(namespaced)))
            .insert(object);
        }
        state
    }

    /// The namespace that an object would be stored in. It is empty for a cluster-scoped kind.
    pub fn namespace_of<'a>(&'a self, object: &'a Value) -> &'a str {
        let (group, kind) = group_and_kind(object).unwrap_or_default();
        let written = object["metadata"]["namespace"]
            .as_str()
            .filter(|name| !name.is_empty());
        match self.is_namespaced(group, kind) {
            true => written.unwrap_or(&self.default_namespace),
            false => "",
        }
    }

    fn is_namespaced(&self, group: &str, kind: &str) -> bool {
        !kinds::is_cluster_scoped(group, kind)
            && !self.cluster_scoped.iter().any(|it| it.matches(group, kind))
    }

    /// Only some of the objects that exist: a miss or an empty list is unknown.
    pub fn partial(self) -> Self {
        let rest = Rest::Unknown;
        Self { rest, ..self }
    }

    /// Without the API server's defaults, as other tools' test suites have them.
    pub fn as_written(self) -> Self {
        Self {
            is_defaulted: false,
            ..self
        }
    }

    /// These objects as if they were applied on top of another source.
    pub fn in_front_of(self, behind: Arc<dyn Lookups>) -> Self {
        let rest = Rest::In(behind);
        Self { rest, ..self }
    }

    fn read<T>(&self, pattern: &KindPattern, read: impl FnOnce(&mut Table) -> T) -> Option<T> {
        let is_it = |(kind, groups): &(&String, &BTreeMap<String, _>)| {
            groups.keys().any(|group| pattern.matches(group, kind))
        };
        let (kind, groups) = match pattern.resource() {
            Some(_) => self.kinds.iter().find(is_it),
            None => self.kinds.get_key_value(pattern.kind.as_deref()?),
        }?;
        let (group, objects) = match kinds::group_of(pattern) {
            Some(group) => groups.get_key_value(group),
            None => groups.iter().next(),
        }?;
        let Kind { unread, table } = &mut *lock(objects);
        // Without its CRD, only the objects of a custom kind can tell that it has namespaces.
        let is_namespaced = self.is_namespaced(group, kind)
            && (kinds::is_built_in_group(group)
                || self.defined.iter().any(|it| it.matches(group, kind))
                || (unread.iter()).any(|it| it.unpack()["metadata"]["namespace"].is_string()));
        let table = table.get_or_insert_with(|| Table::new(is_namespaced));
        let mut definitions = Definitions::default();
        if !unread.is_empty()
            && let Some(crd) = self.crds.get(&KindPattern::exact(group, kind))
        {
            definitions.add(crd.unpack());
        }
        let named = unread
            .drain(..)
            .map(|it| it.unpack())
            .filter(|it| name_of(it).is_some());
        for mut object in named {
            if self.is_defaulted {
                as_stored(&mut object, &definitions);
            }
            if let Some(secret) =
                crate::pull_secret(&object).filter(|_| group.is_empty() && kind == "Secret")
            {
                let id = [
                    self.namespace_of(&object),
                    name_of(&object).unwrap_or_default(),
                ];
                lock(&self.pull_secrets).insert(id.map(str::to_owned), secret);
            }
            let mut object = reduce(object);
            match self.namespace_of(&object).to_owned() {
                _ if group.is_empty() && kind == "Namespace" => label_with_name(&mut object),
                _ if !is_namespaced => {}
                namespace => object["metadata"]["namespace"] = namespace.into(),
            }
            table.insert(object);
        }
        Some(read(table))
    }

    fn own(&self, kind: &KindPattern, namespace: &str, name: &str) -> Option<Arc<Value>> {
        self.read(kind, |table| table.get(namespace, name))?
    }

    fn own_list(
        &self,
        kind: &KindPattern,
        namespace: &str,
        filter: Option<&Filter>,
    ) -> Vec<Arc<Value>> {
        let list = |table: &mut Table| {
            if let Some(filter) = filter {
                table.index(&filter.path);
            }
            table.list(namespace, filter)
        };
        self.read(kind, list).unwrap_or_default()
    }
}

impl Lookups for State {
    fn pull_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<PullSecret>, Unknown>> {
        let is_own = self
            .own(&KindPattern::exact("", "Secret"), namespace, name)
            .is_some();
        match &self.rest {
            Rest::In(behind) if !is_own => behind.pull_secret(namespace, name, deadline),
            _ => Box::pin(std::future::ready(Ok(lock(&self.pull_secrets)
                .get(&[namespace, name].map(str::to_owned))
                .cloned()))),
        }
    }

    fn get<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        name: &'a str,
        fresh: bool,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        Box::pin(async move {
            match (self.own(kind, namespace, name), &self.rest) {
                (None, Rest::Unknown) => Err(Unknown::NoSource),
                (None, Rest::In(behind)) => {
                    behind.get(kind, namespace, name, fresh, deadline).await
                }
                (own, _) => Ok(own),
            }
        })
    }

    fn list<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        filter: Option<&'a Filter>,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        Box::pin(async move {
            let mut objects = self.own_list(kind, namespace, filter);
            match &self.rest {
                Rest::Unknown if objects.is_empty() => return Err(Unknown::NoSource),
                Rest::Absent | Rest::Unknown => {}
                Rest::In(behind) => {
                    let replaced = |object: &Value| {
                        let namespace =
                            object["metadata"]["namespace"].as_str().unwrap_or_default();
                        name_of(object)
                            .is_some_and(|name| self.own(kind, namespace, name).is_some())
                    };
                    for object in &behind.list(kind, namespace, filter, deadline).await? {
                        if !replaced(object) {
                            objects.push(Arc::clone(object));
                        }
                    }
                    objects.sort_by(|a, b| name_of(a).cmp(&name_of(b)));
                }
            }
            Ok(objects)
        })
    }
}

fn lock<T>(kind: &Mutex<T>) -> MutexGuard<'_, T> {
    kind.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does to an object in a file what the API server would, unless one has.
fn as_stored(object: &mut Value, definitions: &Definitions) {
    if object["metadata"]["resourceVersion"].is_string() {
        return;
    }
    // A field that is not known here may be known there.
    if schema::inspect(object).is_empty() {
        schema::normalise(object);
    }
    defaults::apply(object);
    let GroupVersionKind {
        group,
        version,
        kind,
    } = GroupVersionKind::of(object);
    if let Some(Ok(definition)) = definitions.get(&group, &version, &kind) {
        definition.decode(object);
    }
    if group.is_empty()
        && kind == "Namespace"
        && object["status"].as_object().is_none_or(|it| it.is_empty())
    {
        object["status"] = serde_json::json!({"phase": "Active"});
    }
}

/// The API server gives every Namespace this label, and selectors rely on it.
fn label_with_name(namespace: &mut Value) {
    let name = namespace["metadata"]["name"].clone();
    let labels = &mut namespace["metadata"]["labels"];
    if labels.is_object() || labels.is_null() {
        labels["kubernetes.io/metadata.name"] = name;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;
    use serde_json::json;

    fn secret(name: &str, secret_type: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "type": secret_type})
    }

    fn has(state: &State, kind: &str, namespace: &str, name: &str) -> Result<bool, Unknown> {
        let kind = kind.parse().unwrap();
        let answer = state.get(&kind, namespace, name, false, Instant::now());
        Ok(answer.now_or_never().unwrap()?.is_some())
    }

    fn of_type(state: &State, secret_type: &str) -> Result<Vec<String>, Unknown> {
        let kind = "Secret".parse().unwrap();
        let filter = Filter {
            path: "/type".into(),
            equals: secret_type.into(),
        };
        let listed = state
            .list(&kind, "shop", Some(&filter), Instant::now())
            .now_or_never()
            .unwrap()?;
        Ok(listed
            .iter()
            .map(|object| name_of(object).unwrap().to_owned())
            .collect())
    }

    #[test]
    fn a_miss_is_absent_unless_the_state_is_partial() {
        let state = State::new(
            [secret("a", "x"), json!(7), json!({"metadata": []})],
            "shop",
        );
        assert_eq!(has(&state, "Secret", "shop", "a"), Ok(true));
        assert_eq!(has(&state, "Secret", "other", "a"), Ok(false));
        assert_eq!(of_type(&state, "y"), Ok(vec![]));
        let state = state.partial();
        assert_eq!(has(&state, "core/Secret", "shop", "a"), Ok(true));
        assert_eq!(has(&state, "Secret", "other", "a"), Err(Unknown::NoSource));
        assert_eq!(of_type(&state, "y"), Err(Unknown::NoSource));
    }

    #[test]
    fn files_replace_what_is_behind_them() {
        let behind = State::new(
            [secret("a", "x"), secret("b", "x"), secret("c", "x")],
            "shop",
        );
        let state = State::new(
            [secret("d", "x"), secret("b", "y"), secret("c", "x")],
            "shop",
        );
        let state = state.in_front_of(Arc::new(behind));
        assert_eq!(of_type(&state, "x").unwrap(), ["a", "c", "d"]);
        assert_eq!(has(&state, "Secret", "shop", "a"), Ok(true));
    }

    #[test]
    fn scope_and_group_follow_kubernetes_and_the_crds() {
        let named = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
        let mut crd = named("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        crd["spec"] = json!({"group": "x.example", "names": {"kind": "Zone"}, "scope": "Cluster"});
        let objects = [
            named("v1", "Node"),
            named("x.example/v1", "Zone"),
            named("x.example/v1", "Service"),
            crd,
        ];
        let state = State::new(objects, "shop");
        assert_eq!(has(&state, "Node", "other", "a"), Ok(true));
        assert_eq!(has(&state, "Zone", "other", "a"), Ok(true));
        assert_eq!(has(&state, "x.example/Service", "shop", "a"), Ok(true));
        assert_eq!(has(&state, "Service", "shop", "a"), Ok(false));
    }
}
