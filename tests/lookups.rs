//! Watch caches and direct lookups, against a real API server.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use usher_cluster::{Caches, Cluster};
use usher_contract::{Filter, LookupNeed, Unknown};
use usher_pipeline::Lookups;
use usher_testkit::{ControlPlane, Namespace, PATIENCE, eventually};

const PULL_SECRET: &str = "kubernetes.io/dockerconfigjson";
pub const PASSWORD: &str = "correct-horse-battery";

/// Lookups in one namespace, made to block.
struct Asker<L> {
    source: L,
    namespace: String,
    runtime: Runtime,
}

fn connect(kubeconfig: &Path, namespace: &Namespace) -> Asker<Cluster> {
    let runtime = Runtime::new().expect("a runtime");
    let source = runtime.block_on(Cluster::connect(Some(kubeconfig), None));
    Asker {
        source: source.expect("a usable kubeconfig"),
        namespace: namespace.name().to_owned(),
        runtime,
    }
}

impl Asker<Cluster> {
    fn watching(self, needs: &[LookupNeed]) -> Asker<Caches> {
        let Self {
            source,
            namespace,
            runtime,
        } = self;
        let source =
            runtime.block_on(async { synced(Caches::start(Arc::new(source), needs)).await });
        Asker {
            source,
            namespace,
            runtime,
        }
    }
}

async fn synced(caches: Caches) -> Caches {
    let waited = tokio::time::timeout(PATIENCE, caches.synced()).await;
    waited.expect("the caches sync");
    caches
}

impl<L: Lookups> Asker<L> {
    fn ask(
        &self,
        kind: &str,
        name: &str,
        fresh: bool,
        deadline: Instant,
    ) -> Result<Option<Value>, Unknown> {
        let kind = kind.parse().expect("a kind");
        let lookup = self
            .source
            .get(&kind, &self.namespace, name, fresh, deadline);
        Ok(self.runtime.block_on(lookup)?.as_deref().cloned())
    }

    fn get(&self, kind: &str, name: &str) -> Result<Option<Value>, Unknown> {
        self.ask(kind, name, false, Instant::now() + PATIENCE)
    }

    fn has(&self, kind: &str, name: &str) -> bool {
        matches!(self.get(kind, name), Ok(Some(_)))
    }

    fn names(&self, kind: &str, filter: Option<(&str, &str)>) -> Vec<String> {
        let kind = kind.parse().expect("a kind");
        let filter = filter.map(|(path, equals)| Filter {
            path: path.into(),
            equals: equals.into(),
        });
        let lookup = self.source.list(
            &kind,
            &self.namespace,
            filter.as_ref(),
            Instant::now() + PATIENCE,
        );
        let name = |object: &Arc<Value>| object["metadata"]["name"].as_str().map(str::to_owned);
        self.runtime
            .block_on(lookup)
            .expect("a list")
            .iter()
            .filter_map(name)
            .collect()
    }
}

fn named(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}})
}

pub fn pull_secret(name: &str) -> Value {
    let config = json!({"auths": {"r.example": {"username": "robot", "password": PASSWORD}}});
    json!({
        "apiVersion": "v1", "kind": "Secret", "type": PULL_SECRET,
        "metadata": {"name": name, "annotations": {"copy": PASSWORD}},
        "stringData": {".dockerconfigjson": config.to_string()},
    })
}

fn reduced_pull_secret(name: &str, namespace: &Namespace) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace.name()},
        "type": PULL_SECRET, "keys": [".dockerconfigjson"], "registries": ["r.example"],
        "registryHosts": ["r.example"],
    })
}

/// A kubeconfig for a ServiceAccount that may do nothing.
pub fn powerless(namespace: &Namespace) -> std::path::PathBuf {
    namespace.create(&named("ServiceAccount", "reader"));
    namespace
        .plane()
        .kubeconfig_with_token(&namespace.token("reader"))
}

#[test]
fn secrets_are_reduced_whether_listed_watched_or_fetched() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("reduced");
    namespace.create(&pull_secret("listed"));
    let direct = connect(plane.kubeconfig(), &namespace);
    let expected = |name| Ok(Some(reduced_pull_secret(name, &namespace)));
    assert_eq!(direct.get("Secret", "listed"), expected("listed"));

    let cached = direct.watching(&[LookupNeed::kind("Secret")]);
    assert_eq!(cached.get("Secret", "listed"), expected("listed"));
    namespace.create(&pull_secret("watched"));
    let fresh = cached.ask("Secret", "watched", true, Instant::now() + PATIENCE);
    assert_eq!(fresh, expected("watched"));
    eventually("the new Secret", || cached.has("Secret", "watched"));
    assert_eq!(cached.get("core/Secret", "watched"), expected("watched"));
}

#[test]
fn a_cache_keeps_the_declared_paths_and_follows_changes() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("follows");
    let mut map = named("ConfigMap", "settings");
    map["data"] = json!({"tier": "gold", "bulk": "not declared"});
    namespace.create(&map);
    let cached = connect(plane.kubeconfig(), &namespace).watching(&[
        LookupNeed::kind("ConfigMap").reads(["/keys"]),
        LookupNeed::kind("core/ConfigMap")
            .reads(["/kind"])
            .indexes(["/data/tier"]),
    ]);
    let expected = json!({
        "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": namespace.name()},
        "data": {"tier": "gold"}, "keys": ["bulk", "tier"],
    });
    assert_eq!(cached.get("ConfigMap", "settings"), Ok(Some(expected)));
    let of_tier = |tier| cached.names("ConfigMap", Some(("/data/tier", tier)));
    assert_eq!(of_tier("gold"), ["settings"]);

    namespace
        .patch(&map, &json!({"data": {"tier": "tin"}}))
        .success();
    eventually("the change", || of_tier("tin") == ["settings"]);
    assert!(of_tier("gold").is_empty());

    plane.api().delete(&namespace.path(&map)).success();
    eventually("the deletion", || of_tier("tin").is_empty());
    assert_eq!(cached.get("ConfigMap", "settings"), Ok(None));
}

#[test]
fn a_list_of_several_pages_is_whole_and_sorted() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("pages");
    let names: Vec<_> = (0..120).map(|n| format!("s{n:03}")).collect();
    for name in names.iter().rev() {
        namespace.create(&named("Secret", name));
    }
    namespace.create(&pull_secret("pull"));
    let opaque = Some(("/type", "Opaque"));
    let direct = connect(plane.kubeconfig(), &namespace);
    assert_eq!(direct.names("Secret", opaque), names);
    let cached = direct.watching(&[LookupNeed::kind("Secret").indexes(["/type"])]);
    assert_eq!(cached.names("Secret", opaque), names);
    assert_eq!(cached.names("Secret", None).len(), 121);
}

#[test]
fn a_direct_lookup_stays_with_its_object_and_its_deadline() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("direct");
    namespace.create(&named("ConfigMap", "real"));
    let mut direct = connect(plane.kubeconfig(), &namespace);
    assert!(direct.has("ConfigMap", "real") && direct.has("Namespace", "kube-system"));
    for name in [
        "missing",
        "",
        "..",
        "real?watch=true",
        "real/status",
        "r%65al",
        "a b\n",
    ] {
        assert_eq!(direct.get("ConfigMap", name), Ok(None), "{name:?}");
    }
    assert_eq!(
        direct.ask("ConfigMap", "real", true, Instant::now()),
        Err(Unknown::TimedOut)
    );
    direct.namespace.clear();
    assert!(direct.names("ConfigMap", None).is_empty());
}

#[test]
fn declaring_other_needs_leaves_the_running_caches_answering() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("redeclare");
    namespace.create(&pull_secret("pull"));
    let accounts = LookupNeed::kind("ServiceAccount");
    let needs = [
        accounts.clone(),
        LookupNeed::kind("Secret").reads(["/type"]),
    ];
    let mut cached = connect(plane.kubeconfig(), &namespace).watching(&needs);
    let keys =
        |cached: &Asker<Caches>| cached.get("Secret", "pull").unwrap().unwrap()["keys"].take();

    let needs = [
        accounts,
        LookupNeed::kind("Secret").reads(["/keys"]),
        LookupNeed::kind("Namespace"),
    ];
    let next = cached
        .runtime
        .block_on(async { synced(cached.source.redeclare(&needs)).await });
    assert_eq!(keys(&cached), Value::Null);
    cached.source = next;
    assert_eq!(keys(&cached), json!([".dockerconfigjson"]));
    assert!(cached.has("Namespace", "default"));
    namespace.create(&named("ServiceAccount", "later"));
    eventually("the shared watch", || cached.has("ServiceAccount", "later"));
}

#[test]
fn a_forbidden_kind_is_unknown_until_it_is_granted() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("forbidden");
    let direct = connect(&powerless(&namespace), &namespace);
    assert_eq!(
        direct.get("ServiceAccount", "reader"),
        Err(Unknown::Forbidden)
    );
    let cached = direct.watching(&[LookupNeed::kind("ServiceAccount")]);
    assert_eq!(
        cached.get("ServiceAccount", "reader"),
        Err(Unknown::Forbidden)
    );

    let (name, version) = (namespace.name(), "rbac.authorization.k8s.io/v1");
    plane.create(&json!({
        "apiVersion": version, "kind": "ClusterRole", "metadata": {"name": name},
        "rules": [{"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["list", "watch"]}],
    }));
    plane.create(&json!({
        "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": "reader", "namespace": name}],
    }));
    eventually("the grant", || cached.has("ServiceAccount", "reader"));
}

/// One test, since it needs a control plane of its own.
#[test]
fn caches_outlast_a_broken_api_a_late_crd_and_a_restart() {
    let Some(mut plane) = ControlPlane::private().start() else {
        return;
    };
    plane.create(&json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.broken.example"},
        "spec": {
            "group": "broken.example", "version": "v1", "groupPriorityMinimum": 20000, "versionPriority": 1,
            "service": {"namespace": "default", "name": "no-such-service"},
        },
    }));
    eventually("the broken API", || {
        plane.api().get("/apis/broken.example/v1").status == 503
    });
    let needs = ["Zone", "broken.example/Thing", "ConfigMap"].map(LookupNeed::kind);
    let cached = connect(plane.kubeconfig(), &plane.namespace("outage")).watching(&needs);
    assert_eq!(cached.get("Zone", "north"), Err(Unknown::Unavailable));
    assert_eq!(
        cached.get("broken.example/Thing", "a"),
        Err(Unknown::Unavailable)
    );

    plane.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "zones.late.example"},
        "spec": {
            "group": "late.example", "scope": "Cluster", "names": {"kind": "Zone", "plural": "zones"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    }));
    let zone =
        json!({"apiVersion": "late.example/v1", "kind": "Zone", "metadata": {"name": "north"}});
    eventually("the CRD", || {
        plane
            .api()
            .post("/apis/late.example/v1/zones", &zone)
            .is_success()
    });
    eventually("the Zone", || cached.has("Zone", "north"));

    let maps = format!("/api/v1/namespaces/{}/configmaps", cached.namespace);
    plane
        .api()
        .post(&maps, &named("ConfigMap", "before"))
        .success();
    eventually("the ConfigMap", || cached.has("ConfigMap", "before"));
    plane.stop_api_server();
    let fresh = cached.ask("ConfigMap", "before", true, Instant::now() + PATIENCE);
    assert_eq!(fresh, Err(Unknown::Unavailable));
    assert!(cached.has("ConfigMap", "before"));

    plane.restart_api_server();
    plane.api().delete(&format!("{maps}/before")).success();
    plane
        .api()
        .post(&maps, &named("ConfigMap", "after"))
        .success();
    eventually("the watch to resume", || {
        cached.names("ConfigMap", None) == ["after"]
    });
}
