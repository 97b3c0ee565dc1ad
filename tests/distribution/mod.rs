//! Pushing, pulling and signing, with the real registry and the real cosign.

mod commands;
pub mod images;
mod logins;
mod mock;
mod protocol;
mod serving;

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{Command, Output, Registry, Scratch, guest};

use crate::support::usher;

/// A user with a folder, a cache and no logins.
struct User(Scratch);

impl User {
    fn new() -> Self {
        let files = Scratch::new();
        files.write("policy.wasm", guest("rogue-validator"));
        files.write(
            "map.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
        );
        Self(files)
    }

    fn command(&self) -> Command {
        (usher().command().current_dir(self.0.path()))
            .env("DOCKER_CONFIG", self.0.path())
            .env("USHER_CACHE_DIR", self.0.path().join("cache"))
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.command().args(arguments).run()
    }

    /// Gives the reference by digest.
    fn push(&self, registry: &Registry, name: &str) -> String {
        let output = self.run(&["push", "policy.wasm", &registry.reference(name)]);
        output.success().stdout.trim_end().to_owned()
    }

    fn check(&self, module: &str, key: Option<&str>) -> Output {
        self.0.write("config.yaml", config(module, key));
        self.run(&["check", "--config", "config.yaml", "map.yaml"])
    }

    #[track_caller]
    fn expect_to_run(&self, module: &str, key: Option<&str>) {
        let output = self.check(module, key).expect_code(1);
        assert!(format!("{}{}", output.stdout, output.stderr).contains(RAN));
    }
}

/// What the module says of every object.
const RAN: &str = "the pulled module ran";

fn policy(module: &str, key: Option<&str>) -> Value {
    let settings = json!({"needs": {"kinds": ["*"]}, "always": [["deny", RAN]]});
    let mut spec = json!({"module": module, "limits": {"timeout": "9s"}, "settings": settings});
    if let Some(key) = key {
        spec["signature"] = json!({"publicKey": key});
    }
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "pulled"}, "spec": spec})
}

fn config(module: &str, key: Option<&str>) -> String {
    policy(module, key).to_string()
}

fn digest(reference: &str) -> &str {
    reference.split_once('@').expect("a digest").1
}

fn stored(registry: &Registry, digest: &str) -> Value {
    let bytes = fs::read(registry.blob_file(digest)).expect("a blob");
    serde_json::from_slice(&bytes).expect("JSON")
}
