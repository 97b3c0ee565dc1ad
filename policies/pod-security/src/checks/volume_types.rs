//! Storage is reached only through claims and CSI.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    pod: Some((FIELDS, volumes)),
    ..Check::RESTRICTED
};

/// One field of a source is enough to learn its type, and leaves the rest unsent.
/// The forbidden ones are read whole, so that a tolerated one cannot be pointed elsewhere.
const FIELDS: &[&str] = &[
    "spec/volumes/*/*/type",
    "spec/volumes/*/awsElasticBlockStore",
    "spec/volumes/*/azureDisk",
    "spec/volumes/*/azureFile",
    "spec/volumes/*/cephfs",
    "spec/volumes/*/cinder",
    "spec/volumes/*/fc",
    "spec/volumes/*/flexVolume",
    "spec/volumes/*/flocker",
    "spec/volumes/*/gcePersistentDisk",
    "spec/volumes/*/gitRepo",
    "spec/volumes/*/glusterfs",
    "spec/volumes/*/iscsi",
    "spec/volumes/*/nfs",
    "spec/volumes/*/photonPersistentDisk",
    "spec/volumes/*/portworxVolume",
    "spec/volumes/*/quobyte",
    "spec/volumes/*/rbd",
    "spec/volumes/*/scaleIO",
    "spec/volumes/*/storageos",
    "spec/volumes/*/vsphereVolume",
];

const ALLOWED: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn volumes(pod: &Pod, _: Node, reply: &mut Reply) {
    let sources = pod.volumes().flat_map(Node::entries);
    for (kind, source) in sources.filter(|(_, source)| source.is_object()) {
        // hostPath has a rule of its own.
        if !ALLOWED.contains(&kind) && kind != "hostPath" {
            let message = format!(
                "{kind} volumes are not allowed; use a persistentVolumeClaim or a csi volume"
            );
            reply.deny("volume-types", source, message);
        }
    }
}
