//! A server's caches, lookups and Reports, when the API server fails.

use std::path::Path;
use std::time::Instant;

use serde_json::json;
use usher_cluster::{Caches, Cluster};
use usher_contract::{KindPattern, Unknown};
use usher_pipeline::Lookups;
use usher_testkit::{
    Certificate, ControlPlane, Fault, FaultProxy, PATIENCE, Scratch, Server, ServerBuilder,
    eventually,
};

use super::{Fixture, POD_SECURITY, deepen_managed_fields};
use crate::audit::reports::report_crd;
use crate::lookups::pull_secret;
use crate::serve::cluster::attached;
use crate::support::usher;

const PULL_SECRETS: &str = "{apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: pull},
    spec: {module: 'builtin:pull-secrets', limits: {timeout: 5s}}}";

fn serve(cluster: &Fixture, config: &str) -> ServerBuilder {
    let kubeconfig = cluster
        .files
        .write("kubeconfig", cluster.proxy.kubeconfig().to_string());
    usher().serve().config(config).kubeconfig(kubeconfig)
}

#[track_caller]
fn await_pull_secrets(server: &Server, namespace: &str, names: &[&str]) {
    let expected = json!(Vec::from_iter(
        names.iter().map(|name| json!({"name": name}))
    ));
    server.wait_until("the pull Secrets", || {
        attached(server, namespace) == expected
    });
}

#[test]
fn a_deep_secret_is_cached_whether_listed_or_watched() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let cluster = Fixture::new(&plane);
    let add_deep = |name| {
        cluster.namespace.create(&pull_secret(name));
        deepen_managed_fields(&cluster.namespace, &pull_secret(name));
    };
    add_deep("a");
    let server = serve(&cluster, PULL_SECRETS).start();
    add_deep("b");
    cluster.namespace.create(&pull_secret("c"));
    await_pull_secrets(&server, cluster.namespace.name(), &["a", "b", "c"]);
    assert_eq!(cluster.proxy.count("secrets?watch=true"), 1);
}

#[test]
fn caches_list_again_after_etcd_is_restored() {
    let Some(mut plane) = ControlPlane::private().start() else {
        return;
    };
    let backup = plane.back_up_etcd();
    let (proxy, files) = (
        FaultProxy::start(&plane, &Certificate::generate()),
        Scratch::new(),
    );
    let start = |kubeconfig: &Path| {
        usher()
            .serve()
            .config(PULL_SECRETS)
            .kubeconfig(kubeconfig)
            .start()
    };
    let direct = start(plane.kubeconfig());
    let proxied = start(&files.write("kubeconfig", proxy.kubeconfig().to_string()));
    let secrets = "/api/v1/namespaces/default/secrets";
    for n in 0..200 {
        (plane
            .api()
            .post(secrets, &json!({"metadata": {"name": format!("s{n}")}})))
        .success();
    }
    plane.api().post(secrets, &pull_secret("a")).success();
    await_pull_secrets(&direct, "default", &["a"]);
    await_pull_secrets(&proxied, "default", &["a"]);

    // Throttling hides the outage, so only the revision gives the restore away.
    proxy.inject(|_| Some(Fault::Throttled(1)));
    plane.restore_etcd(&backup);
    proxy.inject(|_| None);
    plane.api().post(secrets, &pull_secret("b")).success();
    await_pull_secrets(&direct, "default", &["b"]);
    await_pull_secrets(&proxied, "default", &["b"]);
    assert!(proxied.log().contains("revision went back"));
}

#[test]
fn a_fresh_lookup_is_not_retried() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    let kubeconfig = cluster
        .files
        .write("kubeconfig", cluster.proxy.kubeconfig().to_string());
    cluster
        .proxy
        .fail("/deployments/web", 1, Fault::Throttled(1));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = Cluster::connect(Some(&kubeconfig), None).await.unwrap();
        let (caches, kind) = (
            Caches::start(client.into(), []),
            KindPattern::exact("apps", "Deployment"),
        );
        let get = || {
            caches.get(
                &kind,
                cluster.namespace.name(),
                "web",
                true,
                Instant::now() + PATIENCE,
            )
        };
        assert_eq!(get().await, Err(Unknown::Unavailable));
        assert!(get().await.unwrap().is_some());
    });
}

#[test]
fn a_failed_discovery_deletes_no_report() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let cluster = Fixture::new(&plane);
    plane.create(&report_crd());
    let start = || {
        serve(&cluster, POD_SECURITY)
            .arg("--audit-interval=1s")
            .start()
    };
    let name = cluster.namespace.name();
    let path = format!("/apis/openreports.io/v1alpha1/namespaces/{name}/reports/usher");
    let first = start();
    eventually("a Report", || plane.api().is_ok(&path));
    let report = plane.api().get(&path).success();
    drop(first);

    (cluster.proxy).inject(|uri| (uri == "/apis/apps/v1").then_some(Fault::Throttled(3600)));
    let leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases/usher";
    plane.api().delete(leases).success();
    let second = start();
    second.wait_until("an audit", || second.log().contains("audited the cluster"));
    assert!(second.log().contains("discovery of apps/v1 failed"));
    assert_eq!(plane.api().get(&path).success(), report);
}
