//! The webhooks that can be measured.

use std::path::Path;

use usher_testkit::{Command, Endpoint, Protocol, Server, ServerBuilder};

use crate::process::Cores;

/// A running webhook, stopped on drop.
pub trait Peer {
    fn endpoint(&self) -> Endpoint;
    fn process_id(&self) -> u32;
}

impl Peer for Server {
    fn endpoint(&self) -> Endpoint {
        self.endpoint(Protocol::Http1)
    }

    fn process_id(&self) -> u32 {
        self.id()
    }
}

/// Usher with this configuration, or with its default set.
pub fn usher(cores: &Cores, config: Option<&str>) -> Box<dyn Peer> {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench-cache");
    let start = || {
        let command = Command::new("taskset")
            .args(["-c", &cores.server, env!("CARGO_BIN_EXE_usher"), "serve"])
            .env("USHER_CACHE_DIR", &cache);
        match config {
            Some(config) => ServerBuilder::new(command).config(config).start(),
            None => ServerBuilder::new(command).start(),
        }
    };
    // The first start fills the compile cache, so every run measures a warm one.
    drop(start());
    Box::new(start())
}
