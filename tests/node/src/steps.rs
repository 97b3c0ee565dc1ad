//! What is tried on the node. Each step sets up what it lacks, so any subset can run.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::json;
use usher_registry::{Options, push_artifact};
use usher_testkit::{Output, chart};

use crate::cluster::{Cluster, REGISTRY, is_true};
use crate::load;
use crate::release::{NAMESPACE, Release};
use crate::shop::{Fault, POLICY, Shop, bare_deployment, pod, policy, untrusted_pod};
use crate::wait::{PATIENCE, POLICY_TIMEOUT};

/// The API server's own reason to refuse a bare Deployment.
const NO_SELECTOR: &str = "spec.selector: Required value";
const PATIENT_CHECK: &str = "--set=installCheck.timeout=15m";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Step {
    /// The chart installs, and acts only in the namespace that opts in
    Install,
    /// A Pod runs that could not without Usher's defaults
    Pod,
    /// A module is pulled by DNS name and over TLS, from inside the image
    Registry,
    /// A Policy object takes effect
    Policy,
    /// No request fails during a rolling restart
    Restart,
    /// With both Pods deleted at once, nothing gets in unchecked and Usher comes back
    DeletePods,
    /// A changed value reaches the running Pods
    Value,
    /// Nothing is left, and the workload runs on
    Uninstall,
    /// No request fails during an upgrade from an earlier chart and binary
    Upgrade,
    /// Behind a firewall the install fails with the reason, and the host's network gets round it
    Firewall,
}

/// The version to upgrade from.
pub struct Old {
    pub chart: PathBuf,
    pub binary: PathBuf,
}

pub struct Trial<'a> {
    cluster: &'a Cluster,
    release: Release<'a>,
    shop: Shop<'a>,
    usher: &'a Path,
    old: Option<&'a Old>,
}

#[track_caller]
fn expect<T>(outcome: Result<T, Fault>) {
    if let Err(fault) = outcome {
        panic!("a request {fault}");
    }
}

impl<'a> Trial<'a> {
    pub fn new(cluster: &'a Cluster, usher: &'a Path, old: Option<&'a Old>) -> Self {
        let (release, shop) = (Release(cluster), Shop(cluster));
        release.prepare();
        shop.prepare();
        Self {
            cluster,
            release,
            shop,
            usher,
            old,
        }
    }

    /// Panics if the step fails, and otherwise says what it saw.
    pub fn run(&self, step: Step) -> String {
        let starts_afresh = matches!(step, Step::Install | Step::Upgrade | Step::Firewall);
        match (starts_afresh, self.release.is_installed()) {
            (true, true) => self.release.uninstall(),
            (false, false) => _ = self.install(),
            _ => {}
        }
        match step {
            Step::Install => self.install(),
            Step::Pod => format!("{} serves its page", self.shop.run_workload()),
            Step::Registry => self.pull_module(),
            Step::Policy => self.add_policy(),
            Step::Restart => self.restart(),
            Step::DeletePods => self.delete_pods(),
            Step::Value => self.change_value(),
            Step::Uninstall => self.uninstall(),
            Step::Upgrade => self.upgrade(),
            Step::Firewall => self.firewall(),
        }
    }

    /// Waits for a change to reach the API server or the replicas.
    #[track_caller]
    fn until<T>(&self, what: &str, request: impl Fn() -> Result<T, Fault>) {
        let attempt = || request().map_err(|fault| fault.to_string());
        self.cluster.until(what, attempt);
    }

    /// `usher status`.
    fn status(&self) -> Output {
        let status = self
            .cluster
            .client(self.usher)
            .args(["status", "-n", NAMESPACE]);
        status.run_within(PATIENCE)
    }

    fn install(&self) -> String {
        expect(self.shop.refuses(&bare_deployment("probe"), NO_SELECTOR));
        self.release.install(&chart(), &[PATIENT_CHECK]).success();
        // Whoever has waited for helm may rely on Usher at once.
        assert_eq!(self.release.ready_too_soon(), [""; 0]);
        expect(self.shop.bare_deployment_is_defaulted());
        let mut outside = bare_deployment("probe");
        outside["metadata"]["namespace"] = json!("default");
        expect(self.shop.refuses(&outside, NO_SELECTOR));
        self.status().success();
        format!("{} are ready", self.release.replica_names().join(" and "))
    }

    fn pull_module(&self) -> String {
        let outside = self.cluster.vm.registry_address().to_string();
        let pushed = (self.cluster.client(self.usher))
            .args(["push", "builtin:images", &format!("{outside}/images:v1")])
            .arg("--registry-ca")
            .arg(&self.cluster.ca_file)
            .run_within(PATIENCE);
        let module = pushed.success().stdout.trim().replace(&outside, REGISTRY);
        let settings = json!({"denyLatest": true});
        let latest = pod(&json!({"name": "app", "image": "busybox:latest"}));
        self.cluster.apply(&policy("pulled", &module, &settings));
        self.release.wait_for_policy("pulled");
        expect(self.shop.refuses(&latest, "pulled/"));

        let delete = ["delete", "policies.usher.dev/pulled"];
        self.cluster.kubectl(&delete).success();
        self.until("the Policy to go", || self.shop.admits(&latest));
        format!("both replicas pulled from {REGISTRY}")
    }

    fn add_policy(&self) -> String {
        expect(self.shop.admits(&untrusted_pod()));
        self.enforce_policy();
        format!("{POLICY} denies an image that was admitted before")
    }

    /// Puts in force the Policy object that the load relies on.
    fn enforce_policy(&self) {
        let settings = json!({"allow": ["docker.io/library/"]});
        self.cluster
            .apply(&policy(POLICY, "builtin:images", &settings));
        self.cluster.until("the Policy to be Ready", || {
            let path = format!("/apis/usher.dev/v1alpha1/policies/{POLICY}");
            let stored = self.cluster.get(&path)?;
            (is_true(&stored, "Ready").then_some(())).ok_or_else(|| stored.to_string())
        });
        self.release.wait_for_policy(POLICY);
        expect(self.shop.untrusted_image_is_denied());
        expect(self.shop.bare_deployment_is_defaulted());
    }

    /// Does `event` under load. It must replace both Pods, and keep the CA and the Policy.
    fn replace_pods(&self, event: impl FnOnce()) -> load::Tally {
        self.enforce_policy();
        let (before, ca) = (self.release.replica_names(), self.release.ca_bundle());
        let tally = load::during(self.cluster, || {
            event();
            let after = self.release.replica_names();
            assert!(!after.iter().any(|pod| before.contains(pod)), "{after:?}");
        });
        assert!(self.release.ca_bundle() == ca, "the CA changed");
        tally
    }

    fn restart(&self) -> String {
        let tally = self.replace_pods(|| {
            for verb in ["restart", "status"] {
                let rollout = ["-n", NAMESPACE, "rollout", verb, "deployment/usher"];
                self.cluster.kubectl(&rollout).success();
            }
        });
        tally.assert_flawless();
        tally.to_string()
    }

    fn delete_pods(&self) -> String {
        let tally = self.replace_pods(|| {
            let delete = ["-n", NAMESPACE, "delete", "pods", "--all"];
            self.cluster.kubectl(&delete).success();
        });
        // With failurePolicy Fail, requests may fail meanwhile, but only for want of Usher.
        assert!(
            tally.wrong.is_empty(),
            "{tally}:\n{}",
            tally.wrong.join("\n")
        );
        for failure in &tally.failed {
            assert!(failure.contains("failed calling webhook"), "{failure}");
        }
        self.until("defaults", || self.shop.bare_deployment_is_defaulted());
        expect(self.shop.untrusted_image_is_denied());
        tally.to_string()
    }

    fn change_value(&self) -> String {
        let context = json!({"privileged": true});
        let privileged =
            pod(&json!({"name": "app", "image": "busybox:1", "securityContext": context}));
        expect(self.shop.admits(&privileged));
        let before = self.release.replica_names();
        let added = json!({
            "module": "builtin:images", "mode": "warn", "settings": {"denyLatest": true},
            "limits": {"timeout": POLICY_TIMEOUT},
        });
        let values = [
            "--set=policies.pod-security.mode=enforce",
            &format!("--set-json=policies.added={added}"),
        ];
        self.release.upgrade(&chart(), &values);
        // A new policy shows in each replica's metrics, where a mode does not.
        self.release.wait_for_policy("added");
        expect(self.shop.refuses(&privileged, "pod-security/"));
        assert_eq!(self.release.replica_names(), before);
        "the same Pods now enforce pod-security".to_owned()
    }

    fn uninstall(&self) -> String {
        let workload = self.shop.run_workload();
        self.release.uninstall();
        self.cluster.until("Usher's objects to go", || {
            let left = self.leftovers();
            left.is_empty().then_some(()).ok_or(left.join(", "))
        });
        expect(self.shop.refuses(&bare_deployment("probe"), NO_SELECTOR));
        expect(self.shop.admits(&untrusted_pod()));
        self.status().expect_code(1);
        assert_eq!(self.shop.serving_pod(), workload);
        format!("nothing is left, and {workload} still serves")
    }

    /// Every object with Usher in its name.
    fn leftovers(&self) -> Vec<String> {
        let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,crds,clusterroles,\
            clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,configmaps,services,\
            deployments,jobs,pods,poddisruptionbudgets,leases";
        let get = ["get", kinds, "--all-namespaces", "--output=name"];
        let listed = self.cluster.kubectl(&get).success().stdout;
        let left = listed.lines().filter(|line| line.contains("usher"));
        left.map(str::to_owned).collect()
    }

    fn upgrade(&self) -> String {
        let old = self.old.expect("--old-chart and --old-binary");
        let digest = self.push_image(&old.binary);
        let old_image = format!("--set=image.repository={REGISTRY}/usher,image.digest={digest}");
        self.release.install(&old.chart, &[&old_image]).success();
        self.release.wait_for_policy("selector");
        self.until("defaults", || self.shop.bare_deployment_is_defaulted());
        let workload = self.shop.run_workload();

        let new_image = "--set=image.repository=usher,image.digest=";
        let tally = self.replace_pods(|| self.release.upgrade(&chart(), &[new_image]));
        tally.assert_flawless();
        for pod in self.release.replicas() {
            let image = &pod["spec"]["containers"][0]["image"];
            assert_eq!(image, concat!("usher:", env!("CARGO_PKG_VERSION")));
        }
        self.status().success();
        // Sending the original manifest again rolls nothing.
        assert_eq!(self.shop.run_workload(), workload);
        tally.to_string()
    }

    /// guest/init.sh drops what the node sends to Pods on port 9443.
    fn firewall(&self) -> String {
        let values = [PATIENT_CHECK, "--set=port=9443,replicas=1"];
        let said = self.release.install(&chart(), &values).expect_code(1);
        let said = said.stdout + &said.stderr;
        assert!(said.contains("the API server cannot reach Usher"), "{said}");
        expect(self.shop.admits(&untrusted_pod()));

        self.release.set_pod_security("privileged");
        self.release.upgrade(&chart(), &["--set=hostNetwork=true"]);
        self.until("defaults", || self.shop.bare_deployment_is_defaulted());
        self.cluster.until("usher status to pass", || {
            let status = self.status();
            (status.code == 0).then_some(()).ok_or(status.stdout)
        });
        "helm gave the reason, nothing was refused, and hostNetwork works".to_owned()
    }

    /// Pushes as `make image IMAGE=…` does, so that the kubelet pulls such an image. Gives its digest.
    fn push_image(&self, binary: &Path) -> String {
        let image = usher_image::usher_image(binary).unwrap_or_else(|error| panic!("{error}"));
        let to = format!("{}/usher:old", self.cluster.vm.registry_address());
        let options = Options {
            ca_files: vec![self.cluster.ca_file.clone()],
            timeout: PATIENCE,
            ..Options::default()
        };
        push_artifact(&image.artifact, &to.parse().expect("a reference"), &options)
            .unwrap_or_else(|error| panic!("cannot push the old image: {error}"));
        image.artifact.manifest().digest.to_string()
    }
}
