//! Manifests, and the CNCF layout of a Wasm artifact.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::excerpt;
use crate::{Digest, Error};

pub(crate) const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub(crate) const CONFIG: &str = "application/vnd.wasm.config.v0+json";
pub(crate) const LAYER: &str = "application/wasm";
pub(crate) const MAX_MODULE_BYTES: u64 = 128 << 20;

/// A config, a layer or a manifest.
pub struct Blob {
    pub bytes: Vec<u8>,
    pub digest: Digest,
    /// How a manifest or an index refers to it.
    pub descriptor: Value,
}

impl Blob {
    pub fn new(media_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let digest = Digest::of(&bytes);
        let descriptor = json!({"mediaType": media_type, "digest": digest, "size": bytes.len()});
        Self {
            bytes,
            digest,
            descriptor,
        }
    }
}

/// A module or a container image with one layer, ready to be pushed.
pub struct Artifact {
    pub config: Blob,
    pub layer: Blob,
}

impl Artifact {
    /// Its digest is the artifact's.
    pub fn manifest(&self) -> Blob {
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.config.descriptor,
            "layers": [self.layer.descriptor],
        });
        Blob::new(MANIFEST, manifest.to_string())
    }
}

/// An OCI descriptor. Its `urls` field is not read, so a manifest cannot send Usher to another
/// host.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

/// A manifest, or an index of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    config: Option<Descriptor>,
    pub layers: Vec<Descriptor>,
    pub manifests: Vec<Descriptor>,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        serde_json::from_slice(bytes).map_err(|error| {
            Error::Protocol(format!("bad manifest: {}", excerpt(&error.to_string())))
        })
    }

    /// The layer that holds the module.
    pub fn module(&self) -> Result<&Descriptor, Error> {
        let fault = match (&self.config, self.layers.as_slice()) {
            (None, _) => "it is an index, or has no config".to_owned(),
            (Some(config), _) if config.media_type != CONFIG => {
                format!(
                    "its config is {}, not {CONFIG}",
                    excerpt(&config.media_type)
                )
            }
            (_, [layer]) if layer.media_type == LAYER => return Ok(layer),
            _ => format!("it must have exactly one layer, of type {LAYER}"),
        };
        Err(Error::NotWasm(fault))
    }
}
