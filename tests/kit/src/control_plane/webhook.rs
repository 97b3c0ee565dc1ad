//! Registering a webhook, and knowing when the API server has noticed.

use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{ControlPlane, collection_path, unique};
use crate::{Certificate, Server, eventually};

const PROBE_LABEL: &str = "usher.test/probe";

/// The kind of each configuration, and the path that it calls.
const PHASES: [(&str, &str); 2] = [
    ("MutatingWebhookConfiguration", "mutate"),
    ("ValidatingWebhookConfiguration", "validate"),
];

/// A mutating and a validating webhook that have yet to be registered.
#[must_use]
pub struct Webhook<'a> {
    plane: &'a ControlPlane,
    url: String,
    ca_bundle: String,
    namespaces: Vec<String>,
    rules: Value,
    phases: &'static [(&'static str, &'static str)],
}

impl ControlPlane {
    /// Prepares webhooks that send creations and updates of workloads to `server`.
    pub fn webhook(&self, server: &Server) -> Webhook<'_> {
        self.webhook_at(server.address(), server.certificate())
    }

    pub(crate) fn webhook_at(&self, address: SocketAddr, certificate: &Certificate) -> Webhook<'_> {
        Webhook {
            plane: self,
            url: format!("https://{address}"),
            ca_bundle: BASE64_STANDARD.encode(&certificate.pem),
            namespaces: Vec::new(),
            phases: &PHASES,
            rules: json!([{
                "apiGroups": ["", "apps", "batch"],
                "apiVersions": ["v1"],
                "operations": ["CREATE", "UPDATE"],
                "resources": [
                    "pods", "pods/ephemeralcontainers", "replicationcontrollers", "deployments",
                    "replicasets", "daemonsets", "statefulsets", "jobs", "cronjobs",
                ],
            }]),
        }
    }
}

impl<'a> Webhook<'a> {
    /// Adds a namespace to those that it covers. There must be at least one.
    pub fn namespace(mut self, name: &str) -> Self {
        self.namespaces.push(name.to_owned());
        self
    }

    /// Replaces the list of rules that say which requests it gets.
    pub fn rules(mut self, rules: Value) -> Self {
        self.rules = rules;
        self
    }

    /// Leaves out the mutating webhook.
    pub fn only_validating(mut self) -> Self {
        self.phases = &PHASES[1..];
        self
    }

    /// Registers the webhooks, and waits until the API server calls them.
    #[track_caller]
    pub fn register(self) -> Registration<'a> {
        let name = unique("usher");
        let mut paths = Vec::new();
        for (kind, phase) in self.phases {
            let configuration = self.configuration(kind, &name, phase);
            self.plane.create(&configuration);
            paths.push(format!("{}/{name}", collection_path(&configuration, None)));
        }
        let registration = Registration {
            plane: self.plane,
            name,
            paths,
            phases: self.phases,
        };
        registration.wait_for(true);
        registration
    }

    /// Beside the real webhook stands a probe that fails for one label. The API
    /// server loads the two together, so when the probe bites, both are in force.
    fn configuration(&self, kind: &str, name: &str, phase: &str) -> Value {
        let mut real = self.entry(phase, &self.rules);
        real["namespaceSelector"] = json!({"matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "In", "values": self.namespaces},
        ]});
        if phase == "mutate" {
            real["reinvocationPolicy"] = json!("IfNeeded");
        }
        let config_maps = json!([{
            "apiGroups": [""], "apiVersions": ["v1"],
            "operations": ["CREATE"], "resources": ["configmaps"],
        }]);
        let mut probe = self.entry("probe", &config_maps);
        probe["objectSelector"] = json!({"matchLabels": {PROBE_LABEL: format!("{name}-{phase}")}});
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": name},
            "webhooks": [real, probe],
        })
    }

    fn entry(&self, path: &str, rules: &Value) -> Value {
        json!({
            "name": format!("{path}.usher.test"),
            "clientConfig": {"url": format!("{}/{path}", self.url), "caBundle": self.ca_bundle},
            "rules": rules,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "timeoutSeconds": 30,
        })
    }
}

/// Registered webhooks, removed on drop.
#[must_use = "dropping it removes the webhooks"]
pub struct Registration<'a> {
    plane: &'a ControlPlane,
    name: String,
    paths: Vec<String>,
    phases: &'static [(&'static str, &'static str)],
}

impl Registration<'_> {
    /// Removes the webhooks, and waits until the API server has stopped calling them.
    #[track_caller]
    pub fn remove(self) {
        self.delete();
        self.wait_for(false);
    }

    fn delete(&self) {
        for path in &self.paths {
            // The test may have stopped the API server.
            let _ = (self.plane.api).try_send("DELETE", path, "application/json", "");
        }
    }

    #[track_caller]
    fn wait_for(&self, in_force: bool) {
        for (kind, phase) in self.phases {
            let labels = json!({PROBE_LABEL: format!("{}-{phase}", self.name)});
            let probe = json!({"metadata": {"name": "probe", "labels": labels}});
            eventually(&format!("the API server to notice the {kind}"), || {
                let path = "/api/v1/namespaces/default/configmaps?dryRun=All";
                let response = self.plane.api.post(path, &probe);
                response.body.contains("probe.usher.test") == in_force
            });
        }
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.delete();
    }
}
