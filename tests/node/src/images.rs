//! The images that the node runs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use usher_image::{Image, Program};
use usher_testkit::{Command, Scratch};

use crate::vm::node_tool;

/// The workload's image, and every Pod's sandbox.
pub const BUSYBOX: &str = "busybox:node";
/// What it serves from `/www`.
pub const PAGE: &str = "Hello from a Pod\n";

pub fn busybox_archive() -> Vec<u8> {
    let mut program = Program::read(&node_tool("busybox"), "/bin/busybox").expect("busybox");
    program.files.add("/www/index.html", PAGE);
    let settings =
        json!({"User": "65535", "Entrypoint": ["/bin/busybox"], "Cmd": ["sleep", "inf"]});
    let (name, tag) = BUSYBOX.split_once(':').expect("a tag");
    (Image::new(&program, &settings).and_then(|image| image.archive(name, tag))).expect("an image")
}

/// What `make image` wrote.
pub struct UsherArchive {
    pub bytes: Vec<u8>,
    /// The binary in it, which also serves as the command line.
    pub binary: PathBuf,
    _files: Scratch,
}

impl UsherArchive {
    pub fn read(path: &Path) -> Self {
        let bytes = fs::read(path)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        let files = Scratch::new();
        let unpack = |archive: &Path| {
            let tar = Command::new("tar").arg("-C").arg(files.path()).arg("-xf");
            tar.arg(archive).run().success();
        };
        unpack(path);
        let manifest = fs::read(files.path().join("manifest.json")).expect("a manifest.json");
        let manifest: serde_json::Value = serde_json::from_slice(&manifest).expect("JSON");
        let layer = manifest[0]["Layers"][0].as_str().expect("a layer");
        unpack(&files.path().join(layer));
        Self {
            bytes,
            binary: files.path().join("usr/local/bin/usher"),
            _files: files,
        }
    }
}
