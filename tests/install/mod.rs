//! Certificates and webhook registration.

mod clients;
mod files;
mod registration;
mod secret;

use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use usher_testkit::{
    Client, ControlPlane, Daemon, Endpoint, Port, Protocol, Response, Scratch, collection_path,
    eventually,
};

use crate::support::usher;

const KINDS: [&str; 2] = ["Mutating", "Validating"];
/// Keeps a test's webhooks from the other tests' objects, even under `*`.
const LABEL: &str = "usher.test/install";
const OWN_SECRET: [&str; 4] = ["--tls-secret", "tls", "--tls-name", "127.0.0.1"];

/// What the chart would have made: a namespace and two configurations, of one name.
struct Site<'a> {
    plane: &'a ControlPlane,
    name: &'static str,
    port: Port,
    files: Scratch,
}

struct Replica {
    process: Daemon,
    admin: Port,
}

impl<'a> Site<'a> {
    fn new(plane: &'a ControlPlane, name: &'static str) -> Self {
        plane.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        Self {
            plane,
            name,
            port: Port::reserve(),
            files: Scratch::new(),
        }
    }

    fn create_configurations(&self, client_config: impl Fn(&str) -> Value) {
        for (kind, path) in KINDS.into_iter().zip(["/mutate", "/validate"]) {
            let mut configuration = self.configuration(kind);
            configuration["webhooks"] = json!([{
                "name": "policies.usher.dev", "clientConfig": client_config(path),
                "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
                "objectSelector": {"matchLabels": {LABEL: self.name}},
            }]);
            self.plane.create(&configuration);
        }
    }

    fn with_urls(self) -> Self {
        let address = self.port.address();
        self.create_configurations(|path| json!({"url": format!("https://{address}{path}")}));
        self
    }

    fn configuration(&self, kind: &str) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": format!("{kind}WebhookConfiguration"),
            "metadata": {"name": self.name},
        })
    }

    fn path(&self, kind: &str) -> String {
        let collection = collection_path(&self.configuration(kind), None);
        format!("{collection}/{}", self.name)
    }

    fn stored(&self, kind: &str) -> Value {
        self.plane.api().get(&self.path(kind)).success()
    }

    fn webhook(&self, kind: &str) -> Value {
        self.stored(kind)["webhooks"][0].take()
    }

    fn ca_bundle(&self) -> String {
        decoded(&self.webhook("Validating")["clientConfig"]["caBundle"])
    }

    /// Starts a replica that registers these Policy specs.
    fn replica(&self, port: &Port, specs: &[Value], arguments: &[&str]) -> Replica {
        let document = |(index, spec): (usize, &Value)| {
            let mut spec = spec.clone();
            spec["limits"] = json!({"timeout": "9s"});
            let metadata = json!({"name": format!("p{index}")});
            json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": metadata, "spec": spec})
        };
        let documents = specs.iter().enumerate().map(document);
        let config: String = documents.map(|each| format!("---\n{each}\n")).collect();
        let (admin, id) = (Port::reserve(), port.address().port());
        let process = (usher().command())
            .args(["serve", "--register", self.name, "--namespace", self.name])
            .args(["--listen", &port.address().to_string()])
            .args(["--admin-listen", &admin.address().to_string()])
            .args(arguments)
            .arg("--kubeconfig")
            .arg(self.plane.kubeconfig())
            .arg("--config")
            .arg(self.files.write(&format!("{id}.yaml"), config))
            .spawn(&self.files.path().join(format!("{id}.log")));
        Replica { process, admin }
    }

    /// Tries to create a Pod with the image that [`images`] refuses.
    fn try_pod(&self, namespace: &str) -> Response {
        let pod = json!({
            "metadata": {"name": "web", "labels": {LABEL: self.name}},
            "spec": {"containers": [{"name": "web", "image": "elsewhere.example/web:1"}]},
        });
        let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
        self.plane.api().post(&path, &pod)
    }

    fn denies_pod(&self) -> bool {
        self.try_pod("default").body.contains("denied the request")
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        for path in KINDS.map(|kind| self.path(kind)) {
            let _ = (self.plane.api()).try_send("DELETE", &path, "application/json", "");
        }
    }
}

impl Replica {
    fn metric(&self, name: &str) -> Option<i64> {
        metric(self.admin.address(), name)
    }

    fn wait_until_registered(&self) {
        let registered = || self.metric("usher_webhook_registered") == Some(1);
        self.process.wait_until("registration", registered);
    }

    fn wait_for_log(&self, text: &str) {
        eventually(text, || self.process.log().contains(text));
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- a replica's log\n{}", self.process.log());
        }
    }
}

fn metric(admin: SocketAddr, name: &str) -> Option<i64> {
    let page = Client::new(Endpoint::plain(admin)).try_send("GET", "/metrics", "text/plain", "");
    let page = page.ok()?.body;
    (page.lines()).find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}

fn images(kinds: &[&str]) -> Value {
    let settings = json!({"allow": ["registry.example/"]});
    json!({"module": "builtin:images", "match": {"kinds": kinds}, "settings": settings})
}

fn decoded(field: &Value) -> String {
    let bytes = BASE64_STANDARD.decode(field.as_str().unwrap_or_default());
    String::from_utf8(bytes.expect("base64")).expect("PEM")
}

fn count_certificates(pem: &str) -> usize {
    pem.matches("BEGIN CERTIFICATE").count()
}

/// Whether a new connection that trusts only these CAs gets an answer.
fn is_trusted(address: SocketAddr, ca_pem: &str) -> bool {
    let client = Client::new(Endpoint::tls(address, ca_pem, Protocol::Http1));
    client.try_send("GET", "/", "text/plain", "").is_ok()
}
