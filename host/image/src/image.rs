//! An image of one layer, and the archive that container engines import.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use usher_registry::{Artifact, Blob, Digest};

use crate::{Error, Files, Program};

const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// A container image for Linux.
pub struct Image {
    /// What a registry is sent.
    pub artifact: Artifact,
    architecture: &'static str,
}

impl Image {
    /// `settings` is the image's OCI `config`: its `Entrypoint`, `User` and so on.
    pub fn new(program: &Program, settings: &Value) -> Result<Self, Error> {
        let tar = program.files.tar()?;
        let config = json!({
            "created": "1970-01-01T00:00:00Z",
            "architecture": program.architecture,
            "os": "linux",
            "config": settings,
            "rootfs": {"type": "layers", "diff_ids": [Digest::of(&tar)]},
        });
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&tar)?;
        Ok(Self {
            artifact: Artifact {
                config: Blob::new(CONFIG, config.to_string()),
                layer: Blob::new(LAYER, gzip.finish()?),
            },
            architecture: program.architecture,
        })
    }

    /// An OCI archive, from which the image is imported as `name:tag`.
    pub fn archive(&self, name: &str, tag: &str) -> Result<Vec<u8>, Error> {
        let (Artifact { config, layer }, manifest) = (&self.artifact, self.artifact.manifest());
        let path = |blob: &Blob| format!("blobs/sha256/{}", blob.digest.hex());
        let mut files = Files::default();
        for blob in [config, layer, &manifest] {
            files.add(path(blob), blob.bytes.as_slice());
        }
        let mut entry = manifest.descriptor;
        entry["platform"] = json!({"architecture": self.architecture, "os": "linux"});
        entry["annotations"] = json!({
            // The kubelet looks for a name with no host in this longer form.
            "io.containerd.image.name": format!("docker.io/library/{name}:{tag}"),
            "org.opencontainers.image.ref.name": tag,
        });
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": [entry]});
        files.add("index.json", index.to_string());
        files.add("oci-layout", r#"{"imageLayoutVersion":"1.0.0"}"#);
        // Docker reads only this, unless it keeps its images in containerd.
        let docker = json!([{
            "Config": path(config),
            "RepoTags": [format!("{name}:{tag}")],
            "Layers": [path(layer)],
        }]);
        files.add("manifest.json", docker.to_string());
        Ok(files.tar()?)
    }
}
