//! The Helm release, and its Pods.

use std::path::Path;

use serde_json::{Value, json};
use usher_testkit::Output;

use crate::cluster::{Cluster, is_true, items, name};
use crate::vm::kubernetes;
use crate::wait::{PATIENCE, POLICY_TIMEOUT};

pub const NAMESPACE: &str = "usher-system";
const REPLICAS: usize = 2;
const REGISTRY_CA: &str = "registry-ca";

pub struct Release<'a>(pub &'a Cluster);

impl Release<'_> {
    /// Makes its namespace, and the ConfigMap by which it trusts the VM's registry.
    pub fn prepare(&self) {
        self.set_pod_security("restricted");
        self.0.apply(&json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": REGISTRY_CA, "namespace": NAMESPACE},
            "data": {"ca.crt": std::fs::read_to_string(&self.0.ca_file).expect("the CA")},
        }));
    }

    pub fn set_pod_security(&self, level: &str) {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        self.0.apply(&json!({
            "apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels},
        }));
    }

    #[track_caller]
    fn helm(&self, verb: &str, chart: Option<&Path>, arguments: &[&str]) -> Output {
        (self.0.client(&kubernetes("helm")))
            .args([verb, "usher"])
            .args(chart)
            .args(["--namespace", NAMESPACE, "--wait"])
            .arg(format!("--timeout={}s", PATIENCE.as_secs() - 60))
            .args(arguments)
            .run_within(PATIENCE)
    }

    /// As the README does, but with time limits that allow for emulation.
    #[track_caller]
    pub fn install(&self, chart: &Path, arguments: &[&str]) -> Output {
        let trust = format!("--set=registry.caConfigMap={REGISTRY_CA}");
        let limits = time_limits(chart);
        let arguments = [&["--set=webhook.optIn=true", &trust, &limits], arguments].concat();
        self.helm("install", Some(chart), &arguments)
    }

    /// As docs/operations.md does.
    #[track_caller]
    pub fn upgrade(&self, chart: &Path, arguments: &[&str]) {
        let crds = format!("--filename={}", chart.join("crds").display());
        let apply = ["apply", "--server-side", "--force-conflicts", &crds];
        self.0.kubectl(&apply).success();
        let arguments = [&["--reset-then-reuse-values"], arguments].concat();
        self.helm("upgrade", Some(chart), &arguments).success();
    }

    /// As docs/operations.md does.
    #[track_caller]
    pub fn uninstall(&self) {
        self.helm("uninstall", None, &[]).success();
        let crds = [
            "policies.usher.dev",
            "workloadkinds.usher.dev",
            "exceptions.usher.dev",
        ];
        let delete = [&["delete", "crd", "--ignore-not-found"], crds.as_slice()].concat();
        self.0.kubectl(&delete).success();
        self.0.until("the replicas to go", || {
            let left = self.0.pods(NAMESPACE)?.len();
            (left == 0).then_some(()).ok_or(format!("{left} are left"))
        });
    }

    pub fn is_installed(&self) -> bool {
        let path = format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/usher");
        self.0.api.get(&path).is_success()
    }

    /// Waits until there are just the two Pods, both ready. None may have crashed or been killed.
    #[track_caller]
    pub fn replicas(&self) -> Vec<Value> {
        self.0.until("two ready replicas", || {
            let pods = self.0.pods(NAMESPACE)?;
            for status in (pods.iter()).flat_map(|pod| items(&pod["status"]["containerStatuses"])) {
                assert!(status["restartCount"] == 0, "a replica restarted: {status}");
            }
            let serves = |pod: &Value| {
                is_true(pod, "Ready") && pod["metadata"]["deletionTimestamp"].is_null()
            };
            match pods.len() == REPLICAS && pods.iter().all(serves) {
                true => Ok(pods),
                false => Err(format!("{:?}", pods.iter().map(name).collect::<Vec<_>>())),
            }
        })
    }

    /// The names of the [replicas](Self::replicas).
    #[track_caller]
    pub fn replica_names(&self) -> Vec<String> {
        let replicas = self.replicas();
        replicas.iter().map(|pod| name(pod).to_owned()).collect()
    }

    /// Waits until every replica runs this policy and all its others, and the webhooks cover them.
    #[track_caller]
    pub fn wait_for_policy(&self, policy: &str) {
        let loaded = format!("usher_policy_loaded{{policy=\"{policy}\"}} 1");
        for pod in self.replica_names() {
            self.0
                .until(&format!("{policy} to be in force in {pod}"), || {
                    let metrics = self.metrics(&pod)?;
                    let has = |wanted: &str| metrics.lines().any(|line| line == wanted);
                    let in_force = has(&loaded) && has("usher_webhook_registered 1");
                    (in_force && !lacks_a_policy(&metrics))
                        .then_some(())
                        .ok_or(metrics)
                });
        }
    }

    /// The Pods that are ready although a policy has not loaded in them. One may go while it is asked.
    pub fn ready_too_soon(&self) -> Vec<String> {
        (self.0.pods(NAMESPACE).unwrap_or_default().iter())
            .filter(|pod| is_true(pod, "Ready"))
            .map(|pod| name(pod).to_owned())
            .filter(|pod| self.metrics(pod).is_ok_and(|text| lacks_a_policy(&text)))
            .collect()
    }

    fn metrics(&self, pod: &str) -> Result<String, String> {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/pods/{pod}:8080/proxy/metrics");
        self.0.text(&path)
    }

    /// The CAs that the API server trusts for the mutating webhook.
    #[track_caller]
    pub fn ca_bundle(&self) -> String {
        let path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/usher";
        let stored = self.0.api.get(path).success();
        let bundle = stored["webhooks"][0]["clientConfig"]["caBundle"].as_str();
        bundle.expect("a CA bundle").to_owned()
    }
}

fn lacks_a_policy(metrics: &str) -> bool {
    (metrics.lines()).any(|line| line.starts_with("usher_policy_loaded") && line.ends_with(" 0"))
}

/// A `--set` of the time limit for each of the chart's default policies.
fn time_limits(chart: &Path) -> String {
    let values = std::fs::read_to_string(chart.join("values.yaml")).expect("the chart's values");
    let settings: Vec<_> = (values.lines())
        .filter_map(|line| line.trim().split_once(": {module: "))
        .filter(|(policy, _)| !policy.starts_with('#'))
        .map(|(policy, _)| format!("policies.{policy}.limits.timeout={POLICY_TIMEOUT}"))
        .collect();
    assert!(!settings.is_empty(), "found no policy in values.yaml");
    format!("--set={}", settings.join(","))
}
