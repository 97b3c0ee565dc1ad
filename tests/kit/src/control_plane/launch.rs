//! Starting a control plane.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::{Access, ControlPlane};
use crate::{Certificate, Client, Command, Daemon, Endpoint, Port, Scratch, program};

/// The controllers that act on workloads. The rest would only cost CPU.
const CONTROLLERS: &str = "--controllers=deployment,replicaset,replicationcontroller,daemonset,\
    statefulset,job,cronjob,serviceaccount,namespace,garbagecollector,clusterrole-aggregation";

/// The options of a control plane that has yet to start.
#[derive(Default)]
#[must_use]
pub struct ControlPlaneBuilder {
    controllers: bool,
    users: String,
    api_server_arguments: Vec<String>,
}

pub(super) struct Programs {
    etcd: PathBuf,
    api_server: PathBuf,
    kubectl: PathBuf,
    controllers: Option<PathBuf>,
}

impl ControlPlaneBuilder {
    /// Runs kube-controller-manager too. As in a real cluster, each controller
    /// acts as its own ServiceAccount in `kube-system`.
    pub fn controllers(mut self) -> Self {
        self.controllers = true;
        self
    }

    /// Adds a user who signs in with `token`.
    pub fn user(mut self, token: &str, name: &str, groups: &[&str]) -> Self {
        self.users += &format!("{token},{name},{name},\"{}\"\n", groups.join(","));
        self
    }

    /// Adds a flag to kube-apiserver.
    pub fn api_server_arg(mut self, argument: &str) -> Self {
        self.api_server_arguments.push(argument.to_owned());
        self
    }

    /// Starts it and waits for it. If its programs are missing, the test is
    /// [skipped](crate::skip).
    #[track_caller]
    pub fn start(self) -> Option<ControlPlane> {
        let programs = self.programs()?;
        Some(self.launch(programs))
    }

    #[track_caller]
    pub(super) fn programs(&self) -> Option<Programs> {
        Some(Programs {
            etcd: program("etcd")?,
            api_server: program("kube-apiserver")?,
            kubectl: program("kubectl")?,
            controllers: match self.controllers {
                true => Some(program("kube-controller-manager")?),
                false => None,
            },
        })
    }

    pub(super) fn launch(self, programs: Programs) -> ControlPlane {
        let access = Access {
            port: Port::reserve(),
            certificate: Certificate::generate(),
            admin_token: random_token(),
            files: Scratch::new(),
        };
        let controller_token = random_token();
        let builder = self
            .user(&access.admin_token, "admin", &["system:masters"])
            .user(
                &controller_token,
                "system:kube-controller-manager",
                &["system:masters"],
            );
        let etcd_ports = [Port::reserve(), Port::reserve()];
        let etcd = start_etcd(&programs.etcd, &etcd_ports, &access);
        let api_server_command = builder.api_server(&programs.api_server, &etcd_ports[0], &access);
        let mut plane = ControlPlane {
            controllers: None,
            api_server: api_server_command.spawn(&access.log("api-server")),
            etcd,
            etcd_program: programs.etcd,
            api_server_command,
            api: access.client(&access.admin_token),
            admin_kubeconfig: access.kubeconfig(&access.admin_token),
            access,
            kubectl: programs.kubectl,
            etcd_ports,
        };
        plane.wait_until_ready();
        plane.controllers =
            (programs.controllers).map(|path| start_controllers(&path, &controller_token, &plane));
        plane
    }

    fn api_server(&self, program: &Path, etcd: &Port, access: &Access) -> Command {
        let signer = rcgen::KeyPair::generate().expect("a key");
        let files = [
            ("tls-cert-file", &access.certificate.pem),
            ("tls-private-key-file", &access.certificate.key_pem),
            ("service-account-key-file", &signer.public_key_pem()),
            ("service-account-signing-key-file", &signer.serialize_pem()),
            ("token-auth-file", &self.users),
        ];
        Command::new(program)
            .args(files.map(|(flag, contents)| {
                format!("--{flag}={}", access.files.write(flag, contents).display())
            }))
            .arg(format!("--etcd-servers=http://{}", etcd.address()))
            .arg(format!("--secure-port={}", access.port.address().port()))
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-account-issuer=test",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--allow-privileged=true",
            ])
            .args(&self.api_server_arguments)
    }
}

pub(super) fn start_etcd(program: &Path, ports: &[Port; 2], access: &Access) -> Daemon {
    let [client, peer] = (ports.each_ref()).map(|port| format!("http://{}", port.address()));
    let etcd = Command::new(program)
        .arg("--data-dir")
        .arg(access.files.path().join("etcd"))
        .args([
            "--listen-client-urls",
            &client,
            "--advertise-client-urls",
            &client,
        ])
        .args([
            "--listen-peer-urls",
            &peer,
            "--initial-advertise-peer-urls",
            &peer,
        ])
        .arg(format!("--initial-cluster=default={peer}"))
        .arg("--unsafe-no-fsync")
        .spawn(&access.log("etcd"));
    let health = Client::new(Endpoint::plain(ports[0].address()));
    etcd.wait_until("etcd", || health.is_ok("/health"));
    etcd
}

fn start_controllers(program: &Path, token: &str, plane: &ControlPlane) -> Daemon {
    let controllers = Command::new(program)
        .arg("--kubeconfig")
        .arg(plane.kubeconfig_with_token(token))
        .args([
            CONTROLLERS,
            "--leader-elect=false",
            "--secure-port=0",
            "--use-service-account-credentials",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ])
        .spawn(&plane.access.log("controllers"));
    controllers.wait_until("the controllers", || {
        (plane.api).is_ok("/api/v1/namespaces/default/serviceaccounts/default")
    });
    controllers
}

/// Other users of the machine can reach loopback too.
fn random_token() -> String {
    let mut bytes = [0; 18];
    let read = File::open("/dev/urandom").and_then(|mut random| random.read_exact(&mut bytes));
    read.expect("random bytes");
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// Removes a folder once this process has ended, since statics are never dropped.
pub(super) fn remove_at_exit(folder: &Path) {
    let janitor = process::Command::new("/bin/sh")
        .args(["-c", r#"read -r _; sleep 1; rm -rf -- "$1""#, "sh"])
        .arg(folder)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    // Its standard input has to stay open for as long as this process lives.
    std::mem::forget(janitor.expect("a child process"));
}
