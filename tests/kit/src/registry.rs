//! A real OCI registry on loopback.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::{Certificate, Command, Daemon, Port, Scratch, program};

/// The bcrypt hash of [`Registry::PASSWORD`].
const HASH: &str = "$2b$04$lAl4zvjWI5nQehvl3lqZ7O9unler3gzw7AWCdoRsoAAZcM.KRiQ5K";

/// `docker-registry`, which stops when dropped. Without the program, the test is skipped.
pub struct Registry {
    daemon: Daemon,
    command: Command,
    port: Port,
    files: Scratch,
}

impl Registry {
    pub const USER: &str = "author";
    pub const PASSWORD: &str = "sesame-1234";

    /// Plain HTTP, open to all.
    #[track_caller]
    pub fn plain() -> Option<Self> {
        Some(Self::start(program("docker-registry")?, ["", ""]))
    }

    /// Needs [`Self::ca_file`] and [`Self::docker_config`].
    #[track_caller]
    pub fn secured() -> Option<Self> {
        let certificate = Certificate::generate();
        Self::secured_with(&certificate.pem, &certificate.key_pem)
    }

    /// The same, with this certificate and key.
    #[track_caller]
    pub fn secured_with(certificate: &str, key: &str) -> Option<Self> {
        Some(Self::start(program("docker-registry")?, [certificate, key]))
    }

    fn start(program: PathBuf, [certificate, key]: [&str; 2]) -> Self {
        let (files, port) = (Scratch::new(), Port::reserve());
        let host = port.address().to_string();
        let ca = files.write("ca.crt", certificate);
        let auth = BASE64_STANDARD.encode(format!("{}:{}", Self::USER, Self::PASSWORD));
        files.write(
            "config.json",
            json!({"auths": {&host: {"auth": auth}}}).to_string(),
        );
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": files.path().join("data")}},
            "http": {"addr": host},
        });
        if !key.is_empty() {
            let key = files.write("tls.key", key);
            let users = files.write("htpasswd", format!("{}:{HASH}\n", Self::USER));
            config["http"]["tls"] = json!({"certificate": ca, "key": key});
            config["auth"] = json!({"htpasswd": {"realm": "tests", "path": users}});
        }
        let config = files.write("registry.yaml", config.to_string());
        let command = Command::new(program).arg("serve").arg(config);
        let daemon = launch(&command, &port, &files);
        Self {
            daemon,
            command,
            port,
            files,
        }
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> String {
        self.port.address().to_string()
    }

    /// `oci://127.0.0.1:PORT/` and the rest.
    pub fn reference(&self, rest: &str) -> String {
        format!("oci://{}/{rest}", self.host())
    }

    /// For `--registry-ca`.
    pub fn ca_file(&self) -> PathBuf {
        self.files.path().join("ca.crt")
    }

    /// For `DOCKER_CONFIG`: a folder with a login.
    pub fn docker_config(&self) -> PathBuf {
        self.files.path().to_owned()
    }

    /// Where the registry keeps the blob or manifest with this `sha256:` digest.
    pub fn blob_file(&self, digest: &str) -> PathBuf {
        self.blob_files()(digest)
    }

    /// [`Self::blob_file`], for another thread.
    pub fn blob_files(&self) -> impl Fn(&str) -> PathBuf + Send + use<> {
        let blobs = self.storage().join("blobs/sha256");
        move |digest| {
            let hex = digest.trim_start_matches("sha256:");
            blobs.join(&hex[..2]).join(hex).join("data")
        }
    }

    /// The digest that a tag has.
    pub fn tagged(&self, repository: &str, tag: &str) -> String {
        let link = format!("repositories/{repository}/_manifests/tags/{tag}/current/link");
        std::fs::read_to_string(self.storage().join(link)).expect("the tag")
    }

    fn storage(&self) -> PathBuf {
        self.files.path().join("data/docker/registry/v2")
    }

    /// Begins an outage.
    pub fn stop(&self) {
        self.daemon.kill();
    }

    /// Ends it, at the same address and with the same contents.
    pub fn restart(&mut self) {
        self.stop();
        self.daemon = launch(&self.command, &self.port, &self.files);
    }
}

fn launch(command: &Command, port: &Port, files: &Scratch) -> Daemon {
    let daemon = command.spawn(&files.path().join("registry.log"));
    let listens = || std::net::TcpStream::connect(port.address()).is_ok();
    daemon.wait_until("the registry to listen", listens);
    daemon
}
