//! The Helm chart on a control plane, with this process as the kubelet.

use std::fs;
use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Client, Command, ControlPlane, Daemon, Endpoint, Port, Scratch, Usher};
use crate::{program, repository};

/// The chart's folder.
pub fn chart() -> PathBuf {
    repository().join("deploy/helm/usher")
}

/// The chart, installed. Its webhooks are cluster-wide, so it needs a
/// [private](ControlPlane::private) control plane.
///
/// ```ignore
/// let port = Port::reserve();
/// let release = Release::install(&plane, port.address(), &["webhook.optIn=true"])?;
/// let replica = release.start(&plane, &usher(), port.address());
/// ```
pub struct Release {
    url: String,
}

impl Release {
    /// The name of the release, and of most of its objects.
    pub const NAME: &str = "usher";
    /// Its namespace.
    pub const NAMESPACE: &str = "usher-system";
    /// Its ServiceAccount, as the API server names it.
    pub const USER: &str = "system:serviceaccount:usher-system:usher";

    /// Installs it with these `--set` values. The API server will call `address`:
    /// a replica's, or that of a proxy before several. Without helm the test is skipped.
    #[track_caller]
    pub fn install(plane: &ControlPlane, address: SocketAddr, values: &[&str]) -> Option<Self> {
        program("helm")?;
        let url = format!("https://{address}");
        let release = Self { url };
        release.send(plane, &["install", "--create-namespace"], values);
        Some(release)
    }

    /// Upgrades it to these `--set` values, and the defaults for the rest.
    #[track_caller]
    pub fn upgrade(&self, plane: &ControlPlane, values: &[&str]) {
        self.send(plane, &["upgrade", "--reset-values"], values);
    }

    /// Uninstalls it.
    #[track_caller]
    pub fn uninstall(self, plane: &ControlPlane) {
        helm(plane).args(["uninstall", Self::NAME]).run().success();
    }

    #[track_caller]
    fn send(&self, plane: &ControlPlane, command: &[&str], values: &[&str]) {
        (helm(plane).args(command).arg(Self::NAME).arg(chart()))
            .arg(format!("--set=webhook.url={}", self.url))
            .args(values.iter().map(|value| format!("--set={value}")))
            .run()
            .success();
    }

    /// The stored mutating and validating webhook.
    #[track_caller]
    pub fn webhooks(&self, plane: &ControlPlane) -> [Value; 2] {
        ["mutating", "validating"].map(|phase| {
            let group = "/apis/admissionregistration.k8s.io/v1";
            let path = format!("{group}/{phase}webhookconfigurations/{}", Self::NAME);
            plane.api().get(&path).success()["webhooks"][0].take()
        })
    }

    /// The stored Deployment's pod template.
    #[track_caller]
    pub fn template(&self, plane: &ControlPlane) -> Value {
        let (namespace, name) = (Self::NAMESPACE, Self::NAME);
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}");
        plane.api().get(&path).success()["spec"]["template"].take()
    }

    /// [Spawns](Self::spawn) a replica, and waits until it is ready.
    #[track_caller]
    pub fn start(&self, plane: &ControlPlane, usher: &Usher, listen: SocketAddr) -> Replica {
        let replica = self.spawn(plane, usher, listen);
        replica.wait_until("/readyz", || replica.is_ready());
        replica
    }

    /// Runs the Deployment's container as a process. Only the listen addresses
    /// and the mounted paths differ, and its token comes in a kubeconfig.
    #[track_caller]
    pub fn spawn(&self, plane: &ControlPlane, usher: &Usher, listen: SocketAddr) -> Replica {
        let pod = self.template(plane)["spec"].take();
        let container = &pod["containers"][0];
        let (files, admin_port) = (Scratch::new(), Port::reserve());
        let mounts: Vec<_> = items(&container["volumeMounts"])
            .map(|mount| mount_volume(plane, &pod, mount, &files))
            .collect();
        let arguments = items(&container["args"]).map(|argument| {
            let argument = text(argument);
            match argument.split_once('=') {
                Some((flag @ "--listen", _)) => format!("{flag}={listen}"),
                Some((flag @ "--admin-listen", _)) => format!("{flag}={}", admin_port.address()),
                Some((flag, path)) if mounts.iter().any(|mount| path.starts_with(mount)) => {
                    format!("{flag}={}{path}", files.path().display())
                }
                _ => argument.to_owned(),
            }
        });
        let token = token(plane, text(&pod["serviceAccountName"]));
        let command = (usher.command().args(arguments))
            .arg("--kubeconfig")
            .arg(plane.kubeconfig_with_token(&token));
        let process = items(&container["env"])
            .fold(command, set_variable)
            .spawn(&files.path().join("usher.log"));
        Replica {
            process,
            files,
            admin_port,
        }
    }
}

#[track_caller]
fn helm(plane: &ControlPlane) -> Command {
    let helm = plane.helm().expect("helm, which installing has found");
    helm.args(["--namespace", Release::NAMESPACE])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

fn core_path(resource: &str, name: &str) -> String {
    format!(
        "/api/v1/namespaces/{}/{resource}/{name}",
        Release::NAMESPACE
    )
}

fn token(plane: &ControlPlane, account: &str) -> String {
    let path = core_path("serviceaccounts", account) + "/token";
    let issued = plane.api().post(&path, &json!({"spec": {}})).success();
    text(&issued["status"]["token"]).to_owned()
}

fn set_variable(command: Command, variable: &Value) -> Command {
    let field = variable["valueFrom"]["fieldRef"]["fieldPath"].as_str();
    match (text(&variable["name"]), field) {
        // The tests' own cache stands in for the emptyDir, so policies compile once.
        ("USHER_CACHE_DIR", _) => command,
        (name, Some("metadata.namespace")) => command.env(name, Release::NAMESPACE),
        (name, _) => command.env(name, text(&variable["value"])),
    }
}

/// Writes a volume's files under `root`, and returns its path in the container.
fn mount_volume<'a>(
    plane: &ControlPlane,
    pod: &Value,
    mount: &'a Value,
    root: &Scratch,
) -> &'a str {
    let volume = items(&pod["volumes"]).find(|volume| volume["name"] == mount["name"]);
    let volume = volume.expect("a volume for each mount");
    let secret = volume["secret"]["secretName"].as_str();
    let path = text(&mount["mountPath"]);
    let folder = path.trim_start_matches('/');
    fs::create_dir_all(root.path().join(folder)).expect("a mount point");
    let source = match (volume["configMap"]["name"].as_str(), secret) {
        (Some(name), _) => core_path("configmaps", name),
        (_, Some(name)) => core_path("secrets", name),
        _ => return path,
    };
    let object = plane.api().get(&source).success();
    for (key, value) in object["data"].as_object().into_iter().flatten() {
        let contents = match secret {
            Some(_) => BASE64_STANDARD.decode(text(value)).expect("base64"),
            None => text(value).into(),
        };
        root.write(&format!("{folder}/{key}"), contents);
    }
    path
}

/// One of the chart's Pods as a process, killed on drop. It is also a
/// [`Daemon`], for its log, signals and exit status.
pub struct Replica {
    process: Daemon,
    files: Scratch,
    admin_port: Port,
}

impl Replica {
    /// The container's root. The policies are in `etc/usher/config/policies.yaml`.
    pub fn files(&self) -> &Scratch {
        &self.files
    }

    /// A new client of the probes and metrics.
    pub fn admin(&self) -> Client {
        Client::new(Endpoint::plain(self.admin_port.address()))
    }

    /// Whether `/readyz` answers 200.
    pub fn is_ready(&self) -> bool {
        self.admin().is_ok("/readyz")
    }
}

impl Deref for Replica {
    type Target = Daemon;

    fn deref(&self) -> &Daemon {
        &self.process
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the end of a replica's log\n{}", self.log_tail());
        }
    }
}
