//! A one-node cluster. Its scheduler and controllers run on the host, where they are fast.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_testkit::{Certificate, Client, Command, Daemon, Endpoint, Output, Protocol, Scratch};

use crate::vm::{Vm, kubernetes};
use crate::wait::{PATIENCE, until};

/// The VM's registry, as its Pods and containerd name it.
pub const REGISTRY: &str = "registry.test:5000";

pub struct Cluster {
    /// As an administrator.
    pub api: Client,
    pub vm: Vm,
    /// The registry's and the API server's certificate, which is its own CA.
    pub ca_file: PathBuf,
    kubeconfig: PathBuf,
    host_programs: Vec<Daemon>,
    home: Scratch,
}

impl Cluster {
    /// Boots it, imports these OCI archives, and waits until Pods can run.
    pub fn start(archives: &[&[u8]], logs: &Path) -> Self {
        let certificate = Certificate::for_names(&["127.0.0.1", "10.96.0.1", "registry.test"]);
        let signer = rcgen::KeyPair::generate().expect("a key");
        let token = random_token();
        let kubeconfig = |server: &str| kubeconfig(server, &certificate, &token);

        let guest = Scratch::new();
        guest.write("tls.crt", &certificate.pem);
        guest.write("tls.key", &certificate.key_pem);
        guest.write("accounts.pub", signer.public_key_pem());
        guest.write("accounts.key", signer.serialize_pem());
        guest.write(
            "tokens.csv",
            format!("{token},admin,admin,system:masters\n"),
        );
        guest.write("kubeconfig", kubeconfig("127.0.0.1:6443"));
        for (number, archive) in archives.iter().enumerate() {
            guest.write(&format!("images/{number}.tar"), archive);
        }
        let vm = Vm::boot(&guest, &logs.join("console.log"));

        let home = Scratch::new();
        let endpoint = Endpoint::tls(vm.api_address(), &certificate.pem, Protocol::Http1);
        let mut cluster = Self {
            api: Client::new(endpoint).header("authorization", &format!("Bearer {token}")),
            ca_file: home.write("ca.crt", &certificate.pem),
            kubeconfig: home.write("kubeconfig", kubeconfig(&vm.api_address().to_string())),
            host_programs: Vec::new(),
            home,
            vm,
        };
        // qemu accepts connections even while nothing listens, so watch the console first.
        cluster.until("the API server to listen", || {
            let listens = cluster.vm.qemu.log().contains("Serving securely");
            listens.then_some(()).ok_or("see console.log".to_owned())
        });
        cluster.until("the API server", || cluster.text("/readyz"));
        cluster.start_host_programs(logs);
        cluster.until("the node", || {
            let node = cluster.get("/api/v1/nodes/node")?;
            let usable = is_true(&node, "Ready") && node["spec"]["taints"].is_null();
            usable.then_some(()).ok_or_else(|| node.to_string())
        });
        cluster
    }

    fn start_host_programs(&mut self, logs: &Path) {
        let command = |program| {
            (Command::new(kubernetes(program)).arg("--kubeconfig"))
                .arg(&self.kubeconfig)
                .args(["--leader-elect=false", "--secure-port=0"])
        };
        let controllers = command("kube-controller-manager")
            .arg("--root-ca-file")
            .arg(&self.ca_file)
            // A slow kubelet is not a dead one.
            .arg("--node-monitor-grace-period=10m");
        self.host_programs = vec![
            controllers.spawn(&logs.join("controllers.log")),
            command("kube-scheduler").spawn(&logs.join("scheduler.log")),
        ];
    }

    /// [`until`], but it fails at once if a part of the cluster has ended.
    #[track_caller]
    pub fn until<T>(&self, what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
        until(what, || {
            assert!(
                self.is_running(),
                "the cluster ended while waiting for {what}"
            );
            attempt()
        })
    }

    pub fn is_running(&self) -> bool {
        let mut programs = self.host_programs.iter().chain([&self.vm.qemu]);
        programs.all(|program| program.status().is_none())
    }

    /// The body of a successful GET.
    pub fn text(&self, path: &str) -> Result<String, String> {
        match self.api.try_send("GET", path, "application/json", "") {
            Ok(response) if response.is_success() => Ok(response.body),
            Ok(response) => Err(format!("{path}: {} {}", response.status, response.body)),
            Err(error) => Err(format!("{path}: {error}")),
        }
    }

    pub fn get(&self, path: &str) -> Result<Value, String> {
        serde_json::from_str(&self.text(path)?).map_err(|error| format!("{path}: {error}"))
    }

    pub fn pods(&self, namespace: &str) -> Result<Vec<Value>, String> {
        let list = self.get(&format!("/api/v1/namespaces/{namespace}/pods"))?;
        Ok(items(&list["items"]).cloned().collect())
    }

    /// A program that knows of this cluster and no other.
    pub fn client(&self, program: &Path) -> Command {
        Command::new(program)
            .env("HOME", self.home.path())
            .env("KUBECONFIG", &self.kubeconfig)
            // This one would win over the kubeconfig.
            .env_remove("HELM_KUBEAPISERVER")
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        (self.client(&kubernetes("kubectl")).args(arguments)).run_within(PATIENCE)
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        (self
            .client(&kubernetes("kubectl"))
            .args(["apply", "-f", "-"]))
        .stdin(object.to_string())
        .run_within(PATIENCE)
        .success();
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().expect("a name")
}

/// Whether the object has this condition.
pub fn is_true(object: &Value, condition: &str) -> bool {
    items(&object["status"]["conditions"])
        .any(|found| found["type"] == condition && found["status"] == "True")
}

fn kubeconfig(server: &str, certificate: &Certificate, token: &str) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "node",
        "contexts": [{"name": "node", "context": {"cluster": "node", "user": "admin"}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "clusters": [{"name": "node", "cluster": {
            "server": format!("https://{server}"),
            "certificate-authority-data": certificate.base64(),
        }}],
    });
    config.to_string()
}

/// Other users of the machine can reach loopback too.
fn random_token() -> String {
    let mut bytes = [0; 16];
    let read = fs::File::open("/dev/urandom").and_then(|mut random| random.read_exact(&mut bytes));
    read.expect("random bytes");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}
