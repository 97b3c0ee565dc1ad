//! The namespace that opts in to Usher: a workload, and dry runs whose right answers are known.

use serde_json::{Value, json};

use crate::cluster::{Cluster, is_true, name};
use crate::images::{BUSYBOX, PAGE};
use crate::wait::POLICY_TIMEOUT;

const NAMESPACE: &str = "shop";
/// The Policy object that [`Shop::untrusted_image_is_denied`] relies on.
pub const POLICY: &str = "trusted-images";

/// What became of a request, if not what should have.
pub enum Fault {
    /// Usher could not be asked, or did not answer.
    Failed(String),
    /// The answer was not the policies'.
    Wrong(String),
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(what) => write!(f, "failed: {what}"),
            Self::Wrong(what) => write!(f, "wrong: {what}"),
        }
    }
}

/// Kubernetes alone refuses this, for it has no selector. Its probe names a port that has no name.
pub fn bare_deployment(name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"template": {"spec": {"containers": [{
            "name": "app",
            "image": BUSYBOX,
            "args": ["httpd", "-f", "-p", "8080", "-h", "/www"],
            "ports": [{"containerPort": 8080}],
            "readinessProbe": {"httpGet": {"port": "tcp8080"}, "timeoutSeconds": 30},
        }]}}},
    })
}

/// Kubernetes alone accepts this.
pub fn pod(container: &Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "probe", "namespace": NAMESPACE},
        "spec": {"containers": [container]},
    })
}

pub fn untrusted_pod() -> Value {
    pod(&json!({"name": "app", "image": "untrusted.example.com/app:1"}))
}

pub fn policy(name: &str, module: &str, settings: &Value) -> Value {
    let spec =
        json!({"module": module, "settings": settings, "limits": {"timeout": POLICY_TIMEOUT}});
    json!({
        "apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec,
    })
}

#[derive(Clone, Copy)]
pub struct Shop<'a>(pub &'a Cluster);

impl Shop<'_> {
    pub fn prepare(self) {
        let labels = json!({"usher.dev/admission": "enabled"});
        self.0.apply(&json!({
            "apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels},
        }));
        let account = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/default");
        self.0.until("a ServiceAccount", || self.0.get(&account));
    }

    /// Gives the object as it would be stored, or the message that refuses it.
    fn dry_run(self, object: &Value) -> Result<Result<Value, String>, Fault> {
        let namespace = object["metadata"]["namespace"].as_str();
        let path = usher_testkit::collection_path(object, namespace) + "?dryRun=All";
        let sent = (self.0.api).try_send("POST", &path, "application/json", object.to_string());
        match sent {
            Ok(response) if response.is_success() => Ok(Ok(response.json())),
            Ok(response) if matches!(response.status, 400 | 403 | 422) => Ok(Err(response.body)),
            Ok(response) => Err(Fault::Failed(response.body)),
            Err(error) => Err(Fault::Failed(error.to_string())),
        }
    }

    pub fn admits(self, object: &Value) -> Result<Value, Fault> {
        self.dry_run(object)?.map_err(Fault::Wrong)
    }

    pub fn refuses(self, object: &Value, reason: &str) -> Result<(), Fault> {
        match self.dry_run(object)? {
            Err(message) if message.contains(reason) && !message.contains("policy-error") => Ok(()),
            Err(message) => Err(Fault::Wrong(format!("not for {reason:?}: {message}"))),
            Ok(_) => Err(Fault::Wrong(format!("admitted despite {reason:?}"))),
        }
    }

    pub fn bare_deployment_is_defaulted(self) -> Result<(), Fault> {
        let stored = self.admits(&bare_deployment("probe"))?;
        let port = &stored["spec"]["template"]["spec"]["containers"][0]["ports"][0];
        let right = stored["spec"]["selector"].is_object() && port["name"] == "tcp8080";
        (right.then_some(())).ok_or_else(|| Fault::Wrong(format!("not defaulted: {stored}")))
    }

    pub fn untrusted_image_is_denied(self) -> Result<(), Fault> {
        self.refuses(&untrusted_pod(), &format!("{POLICY}/"))
    }

    /// Applies a bare Deployment, and gives the name of its Pod once that serves its page.
    #[track_caller]
    pub fn run_workload(self) -> String {
        self.0.apply(&bare_deployment("web"));
        self.serving_pod()
    }

    #[track_caller]
    pub fn serving_pod(self) -> String {
        self.0.until("the workload to serve its page", || {
            let pods = self.0.pods(NAMESPACE)?;
            let pod = match pods.as_slice() {
                [pod] if is_true(pod, "Ready") => name(pod),
                _ => return Err(json!(pods).to_string()),
            };
            let path = format!("/api/v1/namespaces/{NAMESPACE}/pods/{pod}:8080/proxy/");
            assert_eq!(self.0.text(&path)?, PAGE);
            Ok(pod.to_owned())
        })
    }
}
