//! The real cosign, with a key pair and no outside service.

use std::net::TcpListener;
use std::path::PathBuf;

use crate::{Command, Registry, Scratch, program};

/// A signer. Without the program, the test is skipped.
pub struct Cosign {
    program: PathBuf,
    files: Scratch,
    /// Given as the proxy, so a call to anything but loopback ends here.
    proxy: TcpListener,
}

impl Cosign {
    /// Makes a new key pair.
    #[track_caller]
    pub fn generate() -> Option<Self> {
        let this = Self {
            program: program("cosign")?,
            files: Scratch::new(),
            proxy: TcpListener::bind("127.0.0.1:0").expect("a port"),
        };
        this.proxy.set_nonblocking(true).expect("a socket");
        this.command().arg("generate-key-pair").run().success();
        Some(this)
    }

    /// cosign, in the folder of `cosign.key`.
    pub fn command(&self) -> Command {
        let proxy = format!("http://{}", self.proxy.local_addr().expect("an address"));
        Command::new(&self.program)
            .current_dir(self.files.path())
            .env("HOME", self.files.path())
            .env("COSIGN_PASSWORD", "")
            .env("HTTPS_PROXY", &proxy)
            .env("HTTP_PROXY", &proxy)
            .env_remove("NO_PROXY")
            .env_remove("no_proxy")
    }

    pub fn public_key_file(&self) -> PathBuf {
        self.files.path().join("cosign.pub")
    }

    pub fn public_key(&self) -> String {
        std::fs::read_to_string(self.public_key_file()).expect("a public key")
    }

    /// Signs what `usher push` printed, with a Sigstore bundle.
    pub fn sign(&self, registry: &Registry, reference: &str) {
        self.sign_with(registry, reference, &[]);
    }

    /// Signs it under the classic `.sig` tag.
    pub fn sign_classic(&self, registry: &Registry, reference: &str) {
        self.sign_with(registry, reference, &["--new-bundle-format=false"]);
    }

    /// Signs it with more of cosign's flags.
    pub fn sign_with(&self, registry: &Registry, reference: &str, flags: &[&str]) {
        let output = (self.command())
            .env("DOCKER_CONFIG", registry.docker_config())
            .env("SSL_CERT_FILE", registry.ca_file())
            .args([
                "sign",
                "--key",
                "cosign.key",
                "--use-signing-config=false",
                "--tlog-upload=false",
            ])
            .args(flags)
            .arg(reference.trim().trim_start_matches("oci://"))
            .run();
        assert!(
            self.proxy.accept().is_err(),
            "cosign tried to reach an outside service"
        );
        output.success();
    }
}
