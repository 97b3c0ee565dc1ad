//! A running `usher serve`.

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::ops::Deref;

use serde_json::Value;

use crate::{Answer, Certificate, Client, Command, Daemon, Endpoint, Port, Protocol, Scratch};

/// The arguments of a server that has yet to start.
#[must_use]
pub struct ServerBuilder {
    command: Command,
    files: Scratch,
    certificate: Certificate,
}

impl ServerBuilder {
    /// `command` ends in `serve`. Addresses and a certificate are added to it.
    pub fn new(command: Command) -> Self {
        Self {
            command,
            files: Scratch::new(),
            certificate: Certificate::generate(),
        }
    }

    /// Adds an argument.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command = self.command.arg(argument);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command = self.command.env(key, value);
        self
    }

    /// Passes this text as `--config`, in `config.yaml`.
    pub fn config(self, text: &str) -> Self {
        let path = self.files.write("config.yaml", text);
        self.arg("--config").arg(path)
    }

    /// Passes this text as `--state`, in `state.yaml`.
    pub fn state(self, text: &str) -> Self {
        let path = self.files.write("state.yaml", text);
        self.arg("--state").arg(path)
    }

    /// Passes `--kubeconfig`.
    pub fn kubeconfig(self, path: impl AsRef<OsStr>) -> Self {
        self.arg("--kubeconfig").arg(path)
    }

    /// Puts a file, such as a module, beside the configuration.
    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.files.write(name, contents);
        self
    }

    /// Starts the server and waits until it is ready.
    #[track_caller]
    pub fn start(self) -> Server {
        let server = self.spawn();
        server.wait_until("/readyz", || server.is_ready());
        server
    }

    /// Starts the server without waiting for it.
    pub fn spawn(self) -> Server {
        let (port, admin_port) = (Port::reserve(), Port::reserve());
        let (files, certificate) = (self.files, self.certificate);
        let process = (self.command)
            .args(["--listen", &port.address().to_string()])
            .args(["--admin-listen", &admin_port.address().to_string()])
            .arg("--tls-cert")
            .arg(files.write("tls.crt", &certificate.pem))
            .arg("--tls-key")
            .arg(files.write("tls.key", &certificate.key_pem))
            .spawn(&files.path().join("usher.log"));
        let endpoint = Endpoint::tls(port.address(), &certificate.pem, Protocol::Http1);
        Server {
            process,
            client: Client::new(endpoint),
            files,
            certificate,
            port,
            admin_port,
        }
    }
}

/// A running server, killed on drop. It is also a [`Daemon`], for its log,
/// signals and exit status.
pub struct Server {
    process: Daemon,
    client: Client,
    files: Scratch,
    certificate: Certificate,
    port: Port,
    admin_port: Port,
}

impl Server {
    /// The TLS address.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The address of the probes and metrics.
    pub fn admin_address(&self) -> SocketAddr {
        self.admin_port.address()
    }

    /// The certificate that it started with.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The folder of `tls.crt`, `tls.key`, `config.yaml` and `state.yaml`.
    pub fn files(&self) -> &Scratch {
        &self.files
    }

    /// How to reach the TLS address.
    pub fn endpoint(&self, protocol: Protocol) -> Endpoint {
        Endpoint::tls(self.address(), &self.certificate.pem, protocol)
    }

    /// A new client of the TLS address.
    pub fn client(&self, protocol: Protocol) -> Client {
        Client::new(self.endpoint(protocol))
    }

    /// A new client of the admin address.
    pub fn admin(&self) -> Client {
        Client::new(Endpoint::plain(self.admin_address()))
    }

    /// Whether `/readyz` answers 200.
    pub fn is_ready(&self) -> bool {
        self.admin().is_ok("/readyz")
    }

    /// Sends an AdmissionReview to `/mutate`.
    #[track_caller]
    pub fn mutate(&self, review: &Value) -> Answer {
        Answer::new(review, &self.client.post("/mutate", review))
    }

    /// Sends an AdmissionReview to `/validate`.
    #[track_caller]
    pub fn validate(&self, review: &Value) -> Answer {
        Answer::new(review, &self.client.post("/validate", review))
    }
}

impl Deref for Server {
    type Target = Daemon;

    fn deref(&self) -> &Daemon {
        &self.process
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the end of usher's log\n{}", self.log_tail());
        }
    }
}

/// The value of a series, written `name{labels}`.
pub fn metric(server: &Server, series: &str) -> Option<f64> {
    let page = server.admin().get("/metrics").body;
    (page.lines()).find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}
