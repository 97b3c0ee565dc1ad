//! What is in force stays in force: the chart's replicas, through restarts and bad changes.

mod applying;
mod last_good;
mod readiness;
mod status;

use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use usher_testkit::{
    AuditLog, ControlPlane, Output, Port, Release, Replica, Response, Signal, eventually,
    eventually_ok,
};

use crate::e2e::fixtures::with_selector;
use crate::support::usher;

const POLICIES: &str = "/apis/usher.dev/v1alpha1/policies";
/// Leaves one quick policy of the default set.
const ONE_POLICY: &str = "policies.workload-labels=null,policies.selector=null,policies.restart-policy=null,\
    policies.pull-secrets=null,policies.node-pin=null,policies.pod-security=null,policies.references=null";

/// The chart on a control plane of its own, with no replica yet.
struct Site {
    plane: ControlPlane,
    release: Release,
    /// The address that the API server calls.
    port: Port,
    audit: AuditLog,
}

impl Site {
    fn install() -> Option<Self> {
        let (audit, port) = (AuditLog::default(), Port::reserve());
        let plane = audit
            .attach(ControlPlane::private().controllers())
            .start()?;
        let release = Release::install(&plane, port.address(), &[ONE_POLICY])?;
        eventually("the CRD", || plane.api().is_ok(POLICIES));
        Some(Self {
            plane,
            release,
            port,
            audit,
        })
    }

    fn spawn_at(&self, address: SocketAddr) -> Replica {
        self.release.spawn(&self.plane, &usher(), address)
    }

    /// Starts the replica that the API server calls, and waits for its rules.
    fn start(&self) -> Replica {
        let replica = self
            .release
            .start(&self.plane, &usher(), self.port.address());
        let is_registered = || metrics(&replica).contains("usher_webhook_registered 1");
        replica.wait_until("registration", is_registered);
        replica
    }

    fn restart(&self, replica: Replica) -> Replica {
        stop(&replica);
        self.start()
    }

    fn kubectl(&self, arguments: &str) -> String {
        let command = self.plane.kubectl().args(arguments.split(' '));
        command.run().success().stdout
    }

    fn apply(&self, name: &str, spec: &Value) -> Output {
        let apply = self.plane.kubectl().args(["apply", "-f", "-"]);
        apply.stdin(policy(name, spec).to_string()).run()
    }

    fn set_module(&self, bytes: &[u8]) {
        let config_map = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "modules", "namespace": Release::NAMESPACE},
            "binaryData": {"p.wasm": BASE64_STANDARD.encode(bytes)},
        });
        let apply = self
            .plane
            .kubectl()
            .args(["apply", "--server-side", "-f", "-"]);
        apply.stdin(config_map.to_string()).run().success();
    }

    /// Waits for this reason of the condition `Stale`, for the present generation.
    #[track_caller]
    fn await_stale(&self, name: &str, reason: &str) {
        eventually_ok(reason, || {
            let object = self
                .plane
                .api()
                .get(&format!("{POLICIES}/{name}"))
                .success();
            let status = &object["status"];
            let is_current = status["observedGeneration"] == object["metadata"]["generation"];
            (is_current && status["conditions"][1]["reason"] == reason)
                .then_some(())
                .ok_or(status.clone())
        });
    }

    fn try_service(&self, kind: &str) -> Response {
        let service =
            json!({"metadata": {"name": "web"}, "spec": {"type": kind, "ports": [{"port": 80}]}});
        (self.plane.api()).post("/api/v1/namespaces/default/services?dryRun=All", &service)
    }

    fn try_deployment(&self) -> Response {
        let path = "/apis/apps/v1/namespaces/default/deployments?dryRun=All";
        self.plane
            .api()
            .post(path, &with_selector("Deployment", "web"))
    }

    #[track_caller]
    fn await_node_port_denial(&self, reason: &str) {
        eventually_ok(reason, || {
            let body = self.try_service("NodePort").body;
            body.contains(reason).then_some(()).ok_or(body)
        });
    }

    #[track_caller]
    fn expect_node_port_denial(&self, reason: &str) {
        let response = self.try_service("NodePort");
        assert!(
            !response.is_success() && response.body.contains(reason),
            "{}",
            response.body
        );
    }

    fn status(&self, arguments: &[&str]) -> Output {
        let status = usher().command().args(["status", "--kubeconfig"]);
        status.arg(self.plane.kubeconfig()).args(arguments).run()
    }
}

fn stop(replica: &Replica) {
    replica.signal(Signal::INT);
    assert!(replica.wait().success());
}

fn metrics(replica: &Replica) -> String {
    replica.admin().get("/metrics").body
}

fn policy(name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec})
}

/// A rule whose kinds are only in its settings.
fn no_node_ports() -> Value {
    let rule = json!({"name": "type", "expression": "object.spec.type != 'NodePort'", "message": "no node ports"});
    json!({"module": "builtin:cel", "limits": {"timeout": "9s"}, "settings": {"kinds": ["Service"], "validations": [rule]}})
}

/// The same, with a misspelt setting.
fn misspelt() -> Value {
    let mut spec = no_node_ports();
    spec["settings"]["variabels"] = json!([]);
    spec
}

/// A spec for the guest `rogue-validator`, which denies every Service though the spec names no kind.
fn from_module(module: &str) -> Value {
    let settings =
        json!({"needs": {"kinds": ["Service"]}, "always": [["deny", "from the module"]]});
    json!({"module": module, "limits": {"timeout": "9s"}, "settings": settings})
}
