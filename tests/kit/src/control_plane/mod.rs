//! A real Kubernetes control plane on loopback. It has no nodes, so Pods stay
//! Pending.

mod launch;
mod namespace;
mod webhook;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};

pub use launch::ControlPlaneBuilder;
pub use namespace::Namespace;
pub use webhook::{Registration, Webhook};

use crate::review::resource_of;
use crate::{
    Certificate, Client, Command, Daemon, Endpoint, Port, Protocol, Scratch, Signal, program,
};

/// etcd and kube-apiserver, and perhaps kube-controller-manager.
pub struct ControlPlane {
    // Dropped in this order: processes before their ports and files.
    controllers: Option<Daemon>,
    api_server: Daemon,
    etcd: Daemon,
    etcd_program: PathBuf,
    api_server_command: Command,
    api: Client,
    access: Access,
    admin_kubeconfig: PathBuf,
    kubectl: PathBuf,
    etcd_ports: [Port; 2],
}

impl ControlPlane {
    /// The control plane, with controllers, that all tests share. Keep to a
    /// [`namespace`](Self::namespace) of your own. If its programs are missing,
    /// the test is [skipped](crate::skip).
    #[track_caller]
    pub fn shared() -> Option<&'static Self> {
        static SHARED: OnceLock<ControlPlane> = OnceLock::new();
        let builder = Self::private().controllers();
        let programs = builder.programs()?;
        Some(SHARED.get_or_init(|| {
            let plane = builder.launch(programs);
            launch::remove_at_exit(plane.access.files.path());
            plane
        }))
    }

    /// Prepares a control plane for one test. It costs seconds of CPU, so use it
    /// only to restart the API server or to change something cluster-wide.
    pub fn private() -> ControlPlaneBuilder {
        ControlPlaneBuilder::default()
    }

    /// The API server's address.
    pub fn address(&self) -> SocketAddr {
        self.access.port.address()
    }

    /// The API server's certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.access.certificate
    }

    /// A direct client of the API server, as an administrator.
    pub fn api(&self) -> &Client {
        &self.api
    }

    /// A direct client with a bearer token: a ServiceAccount's, or that of a
    /// [user](ControlPlaneBuilder::user).
    pub fn api_with_token(&self, token: &str) -> Client {
        self.access.client(token)
    }

    /// A direct client that impersonates any user, who need not be declared.
    pub fn api_as(&self, user: &str, groups: &[&str]) -> Client {
        let client = self.api_with_token(&self.access.admin_token);
        let client = client.header("impersonate-user", user);
        (groups.iter()).fold(client, |client, group| {
            client.header("impersonate-group", group)
        })
    }

    /// An administrator's kubeconfig file.
    pub fn kubeconfig(&self) -> &Path {
        &self.admin_kubeconfig
    }

    /// A new kubeconfig file for a bearer token.
    pub fn kubeconfig_with_token(&self, token: &str) -> PathBuf {
        self.access.kubeconfig(token)
    }

    /// Creates any object, in the namespace that it names, and returns it.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        let path = collection_path(object, object["metadata"]["namespace"].as_str());
        self.api.post(&path, object).success()
    }

    /// `kubectl`, as an administrator.
    pub fn kubectl(&self) -> Command {
        self.client_command(&self.kubectl)
    }

    /// `helm`, as an administrator. Without it the test is skipped.
    #[track_caller]
    pub fn helm(&self) -> Option<Command> {
        Some(self.client_command(&program("helm")?))
    }

    fn client_command(&self, program: &Path) -> Command {
        Command::new(program)
            .env("HOME", self.access.files.path())
            .env("KUBECONFIG", self.kubeconfig())
            // This one would win over the kubeconfig.
            .env_remove("HELM_KUBEAPISERVER")
    }

    /// Kills the API server. etcd keeps its data.
    pub fn stop_api_server(&self) {
        self.api_server.kill();
    }

    /// Starts the API server afresh on the same port, and waits for it.
    pub fn restart_api_server(&mut self) {
        self.stop_api_server();
        self.api_server = self
            .api_server_command
            .spawn(&self.access.log("api-server"));
        self.wait_until_ready();
    }

    /// Copies etcd's data. etcd and the API server are stopped meanwhile.
    pub fn back_up_etcd(&mut self) -> Scratch {
        let backup = Scratch::new();
        self.while_etcd_is_stopped(|data| copy(data, backup.path()));
        backup
    }

    /// Puts etcd's data back as it was, revision included, and restarts the API server.
    pub fn restore_etcd(&mut self, backup: &Scratch) {
        self.while_etcd_is_stopped(|data| {
            std::fs::remove_dir_all(data).expect("etcd's data");
            copy(backup.path(), data);
        });
    }

    fn while_etcd_is_stopped(&mut self, change: impl FnOnce(&Path)) {
        self.stop_api_server();
        self.etcd.signal(Signal::TERM);
        self.etcd.wait();
        change(&self.access.files.path().join("etcd"));
        self.etcd = launch::start_etcd(&self.etcd_program, &self.etcd_ports, &self.access);
        self.restart_api_server();
    }

    fn wait_until_ready(&self) {
        self.api_server.wait_until("the API server", || {
            self.api.is_ok("/readyz") && self.api.is_ok("/api/v1/namespaces/default")
        });
    }
}

fn copy(from: &Path, to: &Path) {
    Command::new("cp")
        .arg("-a")
        .arg(from.join("."))
        .arg(to)
        .run()
        .success();
}

/// The URL path at which `object` is created. Cluster-wide kinds take `None`.
pub fn collection_path(object: &Value, namespace: Option<&str>) -> String {
    let (group, version, resource) = resource_of(object);
    let scope = namespace.map(|name| format!("/namespaces/{name}"));
    let scope = scope.unwrap_or_default();
    match group {
        "" => format!("/api/{version}{scope}/{resource}"),
        _ => format!("/apis/{group}/{version}{scope}/{resource}"),
    }
}

/// What it takes to reach one API server.
struct Access {
    port: Port,
    certificate: Certificate,
    admin_token: String,
    files: Scratch,
}

impl Access {
    fn client(&self, token: &str) -> Client {
        let endpoint = Endpoint::tls(self.port.address(), &self.certificate.pem, Protocol::Http1);
        Client::new(endpoint).header("authorization", &format!("Bearer {token}"))
    }

    fn kubeconfig(&self, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "clusters": [{"name": "test", "cluster": {
                "server": format!("https://{}", self.port.address()),
                "certificate-authority-data": self.certificate.base64(),
            }}],
        });
        self.files.write(&unique("kubeconfig"), config.to_string())
    }

    fn log(&self, name: &str) -> PathBuf {
        self.files.path().join(format!("{name}.log"))
    }
}

/// A name that this process has not used before.
fn unique(prefix: &str) -> String {
    use std::sync::atomic::{AtomicU32, Ordering};
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
