//! Storage is reached only through claims and CSI.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    // One field of each source is enough to learn its type, and leaves the rest unsent.
    pod: Some((&["spec/volumes/*/*/type"], volumes)),
    ..Check::RESTRICTED
};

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
