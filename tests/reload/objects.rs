//! Policy objects, on a real API server.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use usher_testkit::{
    ControlPlane, Server, ServerBuilder, eventually, eventually_ok, guest, repository,
};

use super::{await_denial, await_metric, denying, document, judge};
use crate::lookups::pull_secret;
use crate::support::usher;

const CRD: &str = "deploy/helm/usher/crds/policies.yaml";
const POLICIES: &str = "/apis/usher.dev/v1alpha1/policies";
const MODULES: &str = "/api/v1/namespaces/usher/configmaps/modules";
const MODULE: &str = "configmap://modules/p.wasm";

#[test]
fn the_committed_crd_is_current() {
    let printed = usher().command().args(["config", "crd"]).run().success();
    let committed = fs::read_to_string(repository().join(CRD)).unwrap();
    assert!(
        printed.stdout == committed,
        "run `usher config crd > {CRD}`"
    );
}

#[test]
fn watching_policies_needs_a_cluster() {
    let server = usher().serve().arg("--watch-policies").spawn();
    assert_eq!(server.wait().code(), Some(2));
    assert!(server.log().contains("--watch-policies needs a cluster"));
}

/// The CRD is cluster-wide, so the steps share one control plane of their own.
#[test]
fn policy_objects_from_before_the_crd_to_after_it() {
    let plane = ControlPlane::private().user("usher-token", "usher", &[]);
    let Some(plane) = plane.start() else {
        return;
    };
    let mut cluster = Cluster(plane);
    cluster.grant();
    let server = cluster.serve();
    judge(&server).expect_denied("from the file");
    cluster.install_crd();

    objects_add_override_and_restore(&cluster, &server);
    one_bad_policy_does_not_stop_the_server(&cluster, &server);
    a_config_map_is_followed(&cluster, &server);
    replicas_that_disagree_do_not_fight(&cluster, &server);
    a_new_lookup_is_synced_before_its_policy_runs(&cluster, &server);
    assert!(!server.log().contains("Forbidden"), "{}", server.log());

    cluster.0.restart_api_server();
    judge(&server).expect_denied("rule added");
    cluster.create("later", denying(MODULE, "rule later"));
    await_denial(&server, &["rule added", "rule later"], &[]);

    cluster.kubectl("delete crd policies.usher.dev");
    await_denial(&server, &["from the file"], &["rule "]);
}

fn objects_add_override_and_restore(cluster: &Cluster, server: &Server) {
    cluster.create("added", denying(MODULE, "rule added"));
    cluster.create("base", denying(MODULE, "rule overriding"));
    await_denial(server, &["rule added", "overriding"], &["from the file"]);

    let status = cluster.await_status("added", "Loaded", "Current");
    let hash = Sha256::digest(guest("rogue-validator"));
    assert_eq!(status["moduleDigest"], format!("sha256:{hash:x}"));
    let table = cluster.kubectl("get policies added --no-headers");
    let columns: Vec<_> = table.split_whitespace().take(5).collect();
    assert_eq!(columns, ["added", MODULE, "enforce", "True", "False"]);

    cluster.delete("base");
    await_denial(server, &["rule added", "from the file"], &["overriding"]);
}

fn one_bad_policy_does_not_stop_the_server(cluster: &Cluster, server: &Server) {
    let selector = json!({"matchExpressions": [{"key": "a", "operator": "In"}]});
    #[rustfmt::skip]
    let faults = [
        ("unit", json!({"module": MODULE, "match": {"kinds": ["Deployment"]}, "limits": {"timeout": "1h"}}), "InvalidSpec", "spec.limits.timeout"),
        ("path", json!({"module": "./policy.wasm"}), "InvalidSpec", "may not name a file"),
        ("elsewhere", json!({"module": "configmap://default/modules/p.wasm"}), "InvalidSpec", "own namespace"),
        ("match", json!({"module": MODULE, "match": {"objectSelector": selector}}), "InvalidSpec", "objectSelector"),
        ("absent", json!({"module": "configmap://absent/p.wasm"}), "LoadFailed", "no ConfigMap absent"),
        ("key", json!({"module": "configmap://modules/other"}), "LoadFailed", "no key other"),
        ("kindless", json!({"module": "builtin:nope"}), "LoadFailed", "no such bundled"),
    ];
    for (name, spec, ..) in &faults {
        cluster.create(name, spec.clone());
    }
    for (name, _, reason, cause) in &faults {
        let status = cluster.await_status(name, reason, "NeverLoaded");
        let message = status["conditions"][0]["message"]
            .as_str()
            .expect("a message");
        assert!(message.contains(cause), "{status}");
    }
    // A replica that starts among them has listed them by the time it is ready.
    for server in [server, &cluster.serve()] {
        let answer = judge(server).expect_denied("rule added");
        let answer = answer.expect_denied("policy unit failed");
        assert!(answer.warnings.concat().contains("policy kindless failed"));
        assert!(!answer.message.contains("policy kindless"));
        assert!(!answer.message.contains("policy match"));
    }
    for (name, ..) in &faults {
        cluster.delete(name);
    }
    await_denial(server, &["rule added"], &["failed"]);
}

fn a_config_map_is_followed(cluster: &Cluster, server: &Server) {
    let before = cluster.await_status("added", "Loaded", "Current");
    cluster.set_module(b"nonsense");
    let after = cluster.await_status("added", "LoadFailed", "LastGoodVersion");
    assert_eq!(after["moduleDigest"], before["moduleDigest"]);
    await_metric(server, r#"usher_policy_stale{policy="added"} 1"#);
    judge(server).expect_denied("rule added");
    cluster.set_module(guest("rogue-validator"));
    cluster.await_status("added", "Loaded", "Current");
}

fn replicas_that_disagree_do_not_fight(cluster: &Cluster, server: &Server) {
    let path = format!("{POLICIES}/added");
    let set_timeout = |timeout| {
        let patch = json!({"spec": {"limits": {"timeout": timeout}}});
        cluster.0.api().patch(&path, &patch).success();
    };
    set_timeout("1h");
    cluster.await_status("added", "InvalidSpec", "LastGoodVersion");
    // An installation of its own, which has no last good version.
    cluster.kubectl("create namespace other");
    let newcomer = cluster.server().arg("--namespace=other").spawn();
    cluster.await_status("added", "InvalidSpec", "NeverLoaded");
    let settled = cluster.0.api().get(&path).success();
    // Both go on to write other statuses, and leave this one alone.
    for name in ["witness-1", "witness-2"] {
        cluster.create(name, json!({"module": "builtin:port-names"}));
        await_metric(
            server,
            &format!(r#"usher_policy_loaded{{policy="{name}"}} 1"#),
        );
        cluster.await_status(name, "Loaded", "Current");
        cluster.delete(name);
    }
    assert_eq!(cluster.0.api().get(&path).success(), settled);
    drop(newcomer);
    set_timeout("9s");
    cluster.await_status("added", "Loaded", "Current");
}

fn a_new_lookup_is_synced_before_its_policy_runs(cluster: &Cluster, server: &Server) {
    let review = usher_testkit::review::recorded("deployment-create");
    let namespace = review["request"]["namespace"]
        .as_str()
        .expect("a namespace");
    let wanted = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
    // It may be one that exists already.
    cluster.0.api().post("/api/v1/namespaces", &wanted);
    let mut secret = pull_secret("needle");
    secret["metadata"]["namespace"] = namespace.into();
    cluster.0.create(&secret);
    let mut spec = denying(MODULE, "");
    spec["settings"] = json!({
        "needs": {"kinds": ["*"], "lookups": [{"kind": "Secret"}]},
        "always": [["list", {"kind": "Secret"}]],
    });
    cluster.create("looking", spec);
    let first = eventually_ok("the policy", || judge(server).warnings.pop().ok_or("none"));
    assert!(first.contains("needle"), "{first}");
}

struct Cluster(ControlPlane);

impl Cluster {
    fn kubectl(&self, arguments: &str) -> String {
        let command = self.0.kubectl().args(arguments.split(' '));
        command.run().success().stdout
    }

    /// No more than the documentation asks for, and Secrets for one lookup.
    fn grant(&self) {
        for command in [
            "create namespace usher",
            "create configmap modules -n usher",
            "create role modules -n usher --verb=get,list,watch,create,update,delete --resource=configmaps,leases",
            "create rolebinding modules -n usher --role=modules --user=usher",
            "create clusterrolebinding usher --clusterrole=usher --user=usher",
        ] {
            self.kubectl(command);
        }
        self.0.create(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "usher"},
            "rules": [
                {"apiGroups": ["usher.dev"], "resources": ["policies", "workloadkinds"], "verbs": ["list", "watch"]},
                {"apiGroups": ["usher.dev"], "resources": ["policies/status"], "verbs": ["patch"]},
                {"apiGroups": [""], "resources": ["secrets"], "verbs": ["list", "watch"]},
            ],
        }));
        self.set_module(guest("rogue-validator"));
        let api = self.0.api_with_token("usher-token");
        eventually("RBAC", || api.get(POLICIES).status == 404);
    }

    fn install_crd(&self) {
        let apply = self.0.kubectl().args(["apply", "-f"]);
        apply.arg(repository().join(CRD)).run().success();
        eventually("the CRD", || self.0.api().is_ok(POLICIES));
    }

    fn set_module(&self, bytes: &[u8]) {
        let patch = json!({"binaryData": {"p.wasm": BASE64_STANDARD.encode(bytes)}});
        self.0.api().patch(MODULES, &patch).success();
    }

    fn serve(&self) -> Server {
        self.server().start()
    }

    fn server(&self) -> ServerBuilder {
        let base = document("base", denying("./policy.wasm", "from the file"));
        (usher().serve().config(&base.to_string()))
            .file("policy.wasm", guest("rogue-validator"))
            .kubeconfig(self.0.kubeconfig_with_token("usher-token"))
            .arg("--watch-policies")
            .env("POD_NAMESPACE", "usher")
    }

    fn create(&self, name: &str, spec: Value) {
        let path = format!("{POLICIES}?fieldValidation=Strict");
        self.0.api().post(&path, &document(name, spec)).success();
    }

    fn delete(&self, name: &str) {
        self.0.api().delete(&format!("{POLICIES}/{name}")).success();
    }

    /// Waits for these reasons of `Ready` and `Stale`, for the present generation.
    #[track_caller]
    fn await_status(&self, name: &str, ready: &str, stale: &str) -> Value {
        eventually_ok("a status", || {
            let object = self.0.api().get(&format!("{POLICIES}/{name}")).success();
            let status = &object["status"];
            let reason = |at: usize| &status["conditions"][at]["reason"];
            let is_current = status["observedGeneration"] == object["metadata"]["generation"];
            (is_current && reason(0) == ready && reason(1) == stale)
                .then(|| status.clone())
                .ok_or_else(|| status.clone())
        })
    }
}
